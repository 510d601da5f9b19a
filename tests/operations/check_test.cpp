// `tidemark check`, against real clusters that are broken in one way at a time.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/cluster.hpp"

namespace tidemark::test {
namespace {

struct Check {
  Cluster& servers = cluster();
  Login login = servers.login();
  std::vector<std::string> listed{servers.address(Server::replica1), servers.address(Server::replica2)};
  std::string max_lag = "60s";

  Exit run(const Command& more = {}) const {
    Command command{tidemark_binary(), "check", "--source", login.url(), "--set", "reads.max_lag=" + max_lag};
    for (const std::string& address : listed) command.insert(command.end(), {"--replica", address});
    command.insert(command.end(), more.begin(), more.end());
    Exit exit = test::run(command);
    CHECK_FALSE(contains(exit.out + exit.err, login.password));
    return exit;
  }

  // The report must have `text` under the heading of that server. Returns the rest of the line.
  std::string finds(int code, const std::string& address, const std::string& text, const Command& more = {}) const {
    const Exit exit = run(more);
    INFO(text, " under ", address, " in\n", exit.out, exit.err);
    CHECK(exit.code == code);
    const std::size_t heading = exit.out.find('\n' + address);
    REQUIRE(heading != std::string::npos);
    std::size_t end = heading;
    do {
      end = exit.out.find('\n', end + 1);
    } while (exit.out.at(end + 1) == ' ');
    const std::size_t at = exit.out.find(text, heading);
    REQUIRE(at < end);
    return exit.out.substr(at + text.size(), exit.out.find('\n', at) - at - text.size());
  }

  std::string error(Server server, const std::string& text, const Command& more = {}) const {
    return finds(1, servers.address(server), text, more);
  }

  // Runs the statements that end a finding, one at a time.
  void mend(Server server, const std::string& finding) const {
    Connection admin = servers.admin(server);
    for (std::size_t at = finding.find(": "); at != std::string::npos;) {
      const std::size_t end = finding.find("; ", at + 2);
      admin.run(finding.substr(at + 2, end == std::string::npos ? end : end - at - 2));
      at = end;
    }
  }

  void becomes_clean() const {
    Exit exit;
    const bool clean = eventually([&] { return contains((exit = run({"--strict"})).out, "\n0 errors, 0 warnings"); });
    INFO(exit.out, exit.err);
    REQUIRE(clean);
    CHECK(exit.code == 0);
  }
};

TEST_CASE_FIXTURE(Check, "check: a healthy cluster passes, and each role is named") {
  becomes_clean();
  finds(0, servers.address(Server::source), ", Source: ok");
  finds(0, servers.address(Server::replica2), ", Replica: ok");
  CHECK(run({"--set", "reads.offload=false"}).code == 0);
  CHECK(run({"--set", "reads.offload=false", "--strict"}).code == 1);
  CHECK(contains(run({"--set", "listen=192.0.2.1:6432"}).out, "clients at 192.0.2.1:6432 cannot use TLS"));
  finds(0, servers.address(Server::replica1), "lower pool.replica_connections", {"--set", "threads=8"});
}

TEST_CASE_FIXTURE(Check, "check: a missing grant, and the statement that it gives mends it") {
  servers.admin().run(
      by_dialect("CREATE ROLE \"new probe\" LOGIN PASSWORD 'probe'", "CREATE USER 'new probe' IDENTIFIED BY 'probe'"));
  if (!on_postgres()) servers.admin().run("GRANT SELECT ON shop.* TO 'new probe'");
  servers.wait_caught_up();
  const Command as_new{"--set", "probes.user=new probe", "--set", "probes.password=probe"};
  mend(Server::source, error(Server::source, "probes lack a grant", as_new));
  servers.wait_caught_up();
  finds(0, servers.address(Server::replica1), ": ok", as_new);
}

TEST_CASE_FIXTURE(Check, "check: servers that cannot be reached, are listed twice or are in the wrong place") {
  const HealOnExit heal;
  SUBCASE("a wrong password") {
    login.password = "not-the-password";
    error(Server::source, "cannot connect as app");
  }
  SUBCASE("a Replica that is down") {
    servers.kill(Server::replica2);
    error(Server::replica2, "cannot connect as app");
  }
  SUBCASE("one server under two names") {
    listed.push_back(fmt::format("localhost:{}", servers.port(Server::replica1)));
    finds(1, listed.back(), "the same server as " + listed.front());
  }
  SUBCASE("no Source") {
    login = servers.login(Server::replica1);
    listed.erase(listed.begin());
    const Exit exit = run();
    CHECK(exit.code == 1);
    CHECK(contains(exit.out, "there is no Source"));
  }
}

TEST_CASE_FIXTURE(Check, "check: certificates") {
  becomes_clean();  // a Replica that was restarted may still be connecting
  const std::string other_ca = servers.folder() + "/other-ca.crt";
  output_of({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=other", "-keyout",
             servers.folder() + "/other.key", "-out", other_ca});
  login.tls_ca = servers.setting("TLS_CA");
  const auto trusting = [](const std::string& ca) {
    return Command{"--set", "tls.servers.mode=verify-ca", "--set", "tls.servers.ca_file=" + ca};
  };
  finds(0, servers.address(Server::source), ": ok", trusting(servers.setting("TLS_CA")));
  error(Server::source, "cannot connect", trusting(other_ca));
  const Exit mismatch = run(
      {"--set", "tls.clients.cert_file=" + other_ca, "--set", "tls.clients.key_file=" + servers.setting("TLS_KEY")});
  CHECK(mismatch.code == 1);
  CHECK_MESSAGE(contains(mismatch.out, "server.key"), mismatch.out);
}

TEST_CASE_FIXTURE(Check, "check: a Replica that is stopped or far behind") {
  const HealOnExit heal;
  servers.pause(Server::replica1);
  mend(Server::replica1, error(Server::replica1, by_dialect("replay is paused", "replication is stopped")));
  becomes_clean();

  servers.delay(Server::replica2, 3600s);
  servers.connect().run("CREATE TABLE late (id integer)");
  wait_until("the Replica is found behind", [&] {
    max_lag = "1s";
    return contains(run().out, "more than 1 s behind");
  });
  error(Server::replica2, "more than 1 s behind");
}

TEST_CASE_FIXTURE(Check, "check: conflict settings of a standby" *
                             doctest::skip(environment("TIDEMARK_TEST_DATABASE") != "postgres")) {
  for (const std::string setting : {"hot_standby_feedback = off", "max_standby_streaming_delay = -1"}) {
    mend(Server::replica1, fmt::format(": ALTER SYSTEM SET {}; SELECT pg_reload_conf()", setting));
    wait_until("the setting is in force", [&] { return run({"--strict"}).code == 1; });
    mend(Server::replica1, finds(0, servers.address(Server::replica1), "warning:"));
    becomes_clean();
  }
}

TEST_CASE_FIXTURE(Check, "check: a writable or filtered Replica" *
                             doctest::skip(environment("TIDEMARK_TEST_DATABASE") == "postgres")) {
  Connection admin = servers.admin(Server::replica1);
  admin.run("SET GLOBAL read_only = OFF");
  mend(Server::replica1, error(Server::replica1, "replicates but is writable"));
  becomes_clean();

  const auto filter = [&](const std::string& ignored) {
    const char* statement = database() == Database::mysql ? "CHANGE REPLICATION FILTER REPLICATE_IGNORE_DB = ({})"
                                                          : "SET GLOBAL replicate_ignore_db = '{}'";
    admin.run(fmt::format("STOP REPLICA; {}; START REPLICA", fmt::format(fmt::runtime(statement), ignored)));
  };
  filter("shop");
  error(Server::replica1, "filters replication");
  filter("");
  becomes_clean();
}

TEST_CASE_FIXTURE(Check, "check: another cluster's servers, a Replica that has diverged, and GTIDs that are off") {
  Cluster other;
  listed = {other.address(Server::replica1), other.address(Server::source)};
  other.admin().run(fmt::format(
      fmt::runtime(by_dialect("ALTER ROLE app PASSWORD '{}'", "ALTER USER app IDENTIFIED BY '{}'")), login.password));
  wait_until("the password is the same", [&] { return !contains(run().out, "cannot connect"); });
  finds(1, other.address(Server::replica1), "belongs to another cluster");
  finds(1, other.address(Server::source), "it is writable, and so is " + servers.address(Server::source));

  login.port = other.port(Server::source);
  listed = {other.address(Server::replica1)};
  Connection stray = other.admin(Server::replica1);
  if (on_postgres()) {
    stray.run("SELECT pg_promote()");
    stray.run("CREATE TABLE stray AS SELECT generate_series(1, 100000)");
    write_file(stray.value("SHOW data_directory") + "/standby.signal", "");
    output_of(
        {"chown", "--reference", other.folder() + "/replica1/data", other.folder() + "/replica1/data/standby.signal"});
    other.restart(Server::replica1);
    wait_until("it has replayed its own writes", [&] { return contains(run().out, "has diverged"); });
  } else {
    stray.run("SET GLOBAL read_only = OFF; CREATE TABLE stray (id integer); SET GLOBAL read_only = ON");
  }
  finds(1, other.address(Server::replica1), "has diverged");

  if (database() != Database::mysql) return;
  other.admin().run("SET GLOBAL gtid_mode = ON_PERMISSIVE");
  finds(1, other.address(Server::source), "GTIDs are off");
}

}  // namespace
}  // namespace tidemark::test
