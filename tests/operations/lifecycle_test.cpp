// What an operator does to a running proxy, while `tidemark verify` watches and a transaction is open.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <optional>

#include "tests/support/checker.hpp"
#include "tests/support/proxy.hpp"

namespace tidemark::test {
namespace {

// A slow machine must not take a Replica out of service.
const std::string patient = "reads: {max_lag: 60s, deadline: 40s}\n";

// As a Secret's volume is updated: a reader never sees half a file.
void replace_file(const std::string& path, const std::string& text) {
  write_file(path + ".new", text);
  std::filesystem::rename(path + ".new", path);
}

// `tidemark verify`, until finish().
class Watch {
 public:
  explicit Watch(const Command& urls) : checker_(command(urls)) {}

  Verdict finish() {
    checker_.signal(SIGINT);
    Verdict verdict{checker_.wait()};
    verdict.check_clean();
    CHECK(verdict["replica_share"] > 0);
    return verdict;
  }

 private:
  static Command command(Command urls) {
    urls.insert(urls.begin(), {tidemark_binary(), "verify", "--json", "--operations", "0", "--think", "5ms"});
    return urls;
  }

  Process checker_;
};

// Writes one row at once, and another before it commits.
class OpenTransaction {
 public:
  explicit OpenTransaction(const Login& login) : client_(login) {
    source_.run("DROP TABLE IF EXISTS halves; CREATE TABLE halves (id integer)");
    client_.run("BEGIN");
    client_.run("INSERT INTO halves VALUES (1)");
  }

  void commit() {
    client_.run("INSERT INTO halves VALUES (2)");
    client_.run("COMMIT");
    CHECK(source_.number("SELECT count(*) FROM halves") == 2);
  }

 private:
  Connection source_ = cluster().connect();
  Connection client_;
};

void wait_for_reads(const Proxy& proxy, Server replica) {
  const Labels there{{"server", cluster().address(replica)}, {"role", "replica"}};
  const long before = proxy.statements(there);
  wait_until("a Replica serves reads", [&] { return proxy.statements(there) > before + 20; });
}

// With one Replica paused, a read that went to the wrong one would show.
void read_while_one_lags(const Proxy& proxy) {
  cluster().pause(Server::replica1);
  wait_for_reads(proxy, Server::replica2);
  cluster().resume(Server::replica1);
}

void reload(Proxy& proxy, const std::string& text, const std::string& result) {
  const auto count = [&] { return proxy.metric("tidemark_config_reloads_total", {{"result", result}}); };
  const double before = count();
  replace_file(proxy.config_path(), text);
  proxy.process().signal(SIGHUP);
  wait_until("the reload is " + result, [&] { return count() > before; });
}

void set_password(const std::string& password) {
  cluster().admin().run(by_dialect("ALTER ROLE app PASSWORD '", "ALTER USER app IDENTIFIED BY '") + password + "'");
  cluster().wait_caught_up();
}

struct RestorePassword {
  ~RestorePassword() { set_password(cluster().login().password); }
};

TEST_SUITE("lifecycle") {
  TEST_CASE_FIXTURE(HealOnExit, "reloads add a Replica, refuse a bad file and remove a Replica") {
    Proxy proxy(ProxyOptions{.yaml = patient, .replicas = {Server::replica1}});
    const std::string first = read_file(proxy.config_path());
    const auto listing = [&](const std::string& addresses) {
      const std::size_t start = first.find("replicas:");
      return std::string(first).replace(start, first.find('\n', start) - start, "replicas: " + addresses);
    };
    const std::string one = cluster().address(Server::replica1);
    const std::string two = cluster().address(Server::replica2);
    Watch watch({proxy.login().url()});
    OpenTransaction transaction(proxy.login());
    wait_for_reads(proxy, Server::replica1);

    reload(proxy, listing(one + ',' + two), "ok");
    read_while_one_lags(proxy);
    reload(proxy, listing(one + ",bad host"), "refused");
    CHECK(contains(proxy.log(), "replicas 'bad host'"));
    read_while_one_lags(proxy);
    reload(proxy, listing(two), "ok");
    wait_until("the removed Replica is let go",
               [&] { return proxy.metric("tidemark_server_connections", {{"server", one}}) == 0; });
    wait_for_reads(proxy, Server::replica2);

    transaction.commit();
    CHECK(watch.finish()["errors"] == 0);
  }

  TEST_CASE_FIXTURE(HealOnExit, "a changed password file is picked up without a signal") {
    const RestorePassword restore;
    const std::string file = cluster().folder() + "/password";
    Login login = cluster().login();
    write_file(file, login.password + '\n');
    Login bare = login;
    bare.password.clear();
    const Proxy proxy(ProxyOptions{.yaml = patient + "password_file: password", .source = bare});
    login.port = proxy.port();
    Watch watch({login.url()});
    OpenTransaction transaction(login);
    read_while_one_lags(proxy);

    Login rotated = login;
    rotated.password = "rotated";
    set_password(rotated.password);
    replace_file(file, rotated.password + '\n');
    wait_until("the new password works", [&] { return !Connection::refusal(rotated); });
    CHECK(Connection::refusal(login));
    // The proxy has to log in to it anew, for probes and for the clients that came with the old password.
    cluster().restart(Server::replica2);
    read_while_one_lags(proxy);

    transaction.commit();
    watch.finish();
  }

  TEST_CASE_FIXTURE(HealOnExit, "a rolling restart of two proxies") {
    std::array<Proxy, 2> proxies{Proxy(patient), Proxy(patient)};
    std::array<std::optional<Process>, 2> successors;
    Watch watch({proxies[0].login().url(), proxies[1].login().url()});
    for (std::size_t turn = 0; turn < proxies.size(); ++turn) {
      Proxy& proxy = proxies.at(turn);
      read_while_one_lags(proxy);
      OpenTransaction transaction(proxy.login());
      proxy.process().signal(SIGTERM);
      wait_until("it stops accepting", [&] { return !is_listening(proxy.port()); });
      CHECK(proxy.get("/readyz").status == 503);
      transaction.commit();
      CHECK(proxy.process().wait().code == 0);

      successors.at(turn).emplace(Command{tidemark_binary(), "run", "--config", proxy.config_path()});
      wait_until("its successor is ready", [&] { return proxy.get("/readyz").status == 200; });
      read_while_one_lags(proxy);
    }
    watch.finish();
  }
}

}  // namespace
}  // namespace tidemark::test
