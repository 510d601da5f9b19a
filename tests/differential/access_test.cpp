// TLS and Unix sockets on both sides of the proxy, where there is no answer of the Source to compare with.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>

#include "tests/differential/client.hpp"
#include "tests/differential/data.hpp"
#include "tests/support/proxy.hpp"

namespace tidemark::differential {
namespace {

using namespace test;

const std::string patient = "reads: {wait: 20s, deadline: 25s}\n";

// One file with a key and a certificate for `name`, signed by `issuer` or else by itself.
std::string make_identity(const std::string& name, const std::string& issuer = "") {
  std::string path = fmt::format("{}/{}.pem", cluster().folder(), name);
  Command command{"openssl", "req",   "-x509",       "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes",  "-subj", "/CN=" + name, "-keyout", "-"};
  if (!issuer.empty()) command.insert(command.end(), {"-CA", issuer, "-CAkey", issuer});
  write_file(path, output_of(command));
  return path;
}

std::string client_tls_yaml(const std::string& more) {
  return fmt::format("{}tls:\n  clients: {{cert_file: {}, key_file: {}, {}}}\n", patient, cluster().setting("TLS_CERT"),
                     cluster().setting("TLS_KEY"), more);
}

std::string server_tls_yaml(const std::string& mode, const std::string& ca_file) {
  return fmt::format("{}tls:\n  servers: {{mode: {}{}}}\n", patient, mode,
                     ca_file.empty() ? "" : ", ca_file: " + ca_file);
}

Login with_tls(Login login) {
  login.tls_ca = cluster().setting("TLS_CA");
  return login;
}

// The answer to a read and its route, or else why the client got no further.
std::string try_read(const ClientOptions& options) {
  const auto client = make_client(options);
  Lines lines = client->log_in();
  for (const std::string& sql : {std::string("SELECT name FROM items WHERE id = 1"),
                                 by_dialect("SHOW tidemark.route", "SELECT @tidemark_route")}) {
    if (std::ranges::any_of(lines, is_error)) break;
    client->send(sql);
    for (const std::string& line : client->receive()) lines.push_back(line);
  }
  return join(lines, "\n");
}

void check_served(const ClientOptions& options) {
  const std::string answer = try_read(options);
  CAPTURE(answer);
  CHECK(contains(answer, "anvil"));
  CHECK(contains(answer, "replica "));
}

void check_refused(const ClientOptions& options) {
  const std::string answer = try_read(options);
  CAPTURE(answer);
  CHECK_FALSE(contains(answer, "anvil"));
  CHECK(is_error(split(answer, "\n").back()));
}

// How many of the proxy's connections to `server` use TLS, and how many do not.
std::pair<long, long> count_connections(Server server) {
  if (database() == Database::mariadb) {  // without the performance schema, it only counts the handshakes
    const auto status = [&](const char* name) {
      return admin(server).run(fmt::format("SHOW GLOBAL STATUS LIKE '{}'", name)).number(1);
    };
    const long encrypted = status("Ssl_finished_accepts");
    return {encrypted, status("Connections") - encrypted};
  }
  const Result counts = admin(server).run(by_dialect(
      "SELECT count(*) FILTER (WHERE ssl), count(*) FILTER (WHERE NOT ssl) "
      "FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'app'",
      "SELECT COUNT(IF(connection_type = 'SSL/TLS', 1, NULL)), COUNT(IF(connection_type = 'TCP/IP', 1, NULL)) "
      "FROM performance_schema.threads WHERE processlist_user = 'app'"));
  return {counts.number(0), counts.number(1)};
}

// A proxy whose addresses are the test's to choose, and that need not get ready.
class BareProxy {
 public:
  BareProxy(const std::string& source_url, const std::string& yaml, const std::string& socket_path = "")
      : login_(cluster().login()), http_port_(cluster().spare_port()) {
    login_.port = cluster().spare_port();
    const std::string path = cluster().folder() + "/bare.yaml";
    write_file(path, fmt::format("source: \"{}\"\nlisten: [127.0.0.1:{}, {}]\nhttp: 127.0.0.1:{}\n{}", source_url,
                                 login_.port, socket_path, http_port_, yaml));
    process_.emplace(Command{tidemark_binary(), "run", "--config", path});
  }

  const Login& login() const { return login_; }
  std::string log() const { return process_->out() + process_->err(); }
  bool ready() const { return http_get(http_port_, "/readyz").status == 200; }
  bool offloads(ClientOptions options) const {
    options.login.port = login_.port;
    return eventually([&] { return ready() && contains(try_read(options), "replica "); });
  }

 private:
  Login login_;
  int http_port_;
  std::optional<Process> process_;
};

std::string url_at(const std::string& host) {
  const Login login = cluster().login();
  return fmt::format("{}://{}:{}@{}/{}", protocol_folder(), login.user, login.password, host, login.database);
}

std::string replica_yaml(const std::string& address) { return fmt::format("replicas: [\"{}\"]\n", address); }

std::string server_socket(Server server, const std::string& name) {
  return fmt::format("{}/{}/{}", cluster().folder(), name,
                     by_dialect(fmt::format(".s.PGSQL.{}", cluster().port(server)), "socket"));
}

struct WithRows {
  WithRows() { reset_rows(); }
};

}  // namespace

TEST_CASE_FIXTURE(WithRows, "a proxy with a certificate serves clients with and without TLS") {
  const Proxy proxy(client_tls_yaml("required: false"));
  check_served({proxy.login()});
  check_served({with_tls(proxy.login())});
  CHECK(Connection(with_tls(proxy.login())).value("SELECT name FROM items WHERE id = 1") == "anvil");

  Login distrustful = proxy.login();
  distrustful.tls_ca = make_identity("stranger");
  CHECK(Connection::refusal(distrustful));
  check_served({with_tls(proxy.login())});
}

TEST_CASE_FIXTURE(WithRows, "a proxy without a certificate does not offer TLS") {
  const Proxy proxy(patient);
  CHECK(Connection::refusal(with_tls(proxy.login())));
  check_served({proxy.login()});
}

TEST_CASE_FIXTURE(WithRows, "tls.clients.required refuses a client without TLS") {
  const Proxy proxy(client_tls_yaml("required: true"));
  check_refused({proxy.login()});
  check_served({with_tls(proxy.login())});
}

TEST_CASE_FIXTURE(WithRows, "tls.clients.ca_file admits only clients whose certificate it signed") {
  const std::string authority = make_identity("authority");
  const Proxy proxy(client_tls_yaml("ca_file: " + authority));
  const Login login = with_tls(proxy.login());
  check_refused({proxy.login()});
  check_refused({login});
  check_refused({.login = login, .identity_file = make_identity("stranger")});
  check_served({.login = login, .identity_file = make_identity("member", authority)});
}

TEST_CASE_FIXTURE(WithRows, "each mode of tls.servers encrypts every connection, or none") {
  for (const std::string mode : {"disable", "prefer", "require", "verify-ca", "verify-full"}) {
    CAPTURE(mode);
    const auto both = [] { return std::array{count_connections(Server::source), count_connections(Server::replica1)}; };
    if (database() != Database::mariadb) {
      wait_until("earlier connections have ended", [&] { return both() == decltype(both()){}; });
    }
    const auto before = both();
    const std::string ca_file = mode.starts_with("verify") ? cluster().setting("TLS_CA") : "";
    const Proxy proxy(ProxyOptions{.yaml = server_tls_yaml(mode, ca_file), .replicas = {Server::replica1}});
    check_served({proxy.login()});
    Connection writer = proxy.connect();
    writer.run("UPDATE items SET qty = 1 WHERE id = 2");
    const auto after = both();
    for (std::size_t server = 0; server < after.size(); ++server) {
      CHECK((after[server].first > before[server].first) == (mode != "disable"));
      CHECK((after[server].second > before[server].second) == (mode == "disable"));
    }
  }
}

TEST_CASE_FIXTURE(WithRows, "a server whose certificate fails the check is not used") {
  // The resolver takes 127.1 for 127.0.0.1, but the certificate does not hold that name.
  const auto other_name = [](Server server) { return fmt::format("127.1:{}", cluster().port(server)); };
  const auto check_unused = [](const BareProxy& proxy) {
    CHECK(eventually([&] { return contains(proxy.log(), "certificate"); }));
    CHECK_FALSE(proxy.ready());
  };
  const std::string replica = replica_yaml(other_name(Server::replica1));
  const std::string url = url_at(other_name(Server::source));
  const std::string& authority = cluster().setting("TLS_CA");

  check_unused(BareProxy(url, replica + server_tls_yaml("verify-ca", make_identity("stranger"))));
  check_unused(BareProxy(url, replica + server_tls_yaml("verify-full", authority)));
  CHECK(BareProxy(url, replica + server_tls_yaml("verify-ca", authority)).offloads({cluster().login()}));
}

TEST_CASE_FIXTURE(WithRows, "clients and servers are reached over Unix sockets") {
  const std::string path = cluster().folder() + by_dialect("/.s.PGSQL.6432", "/proxy.sock");
  const std::string host = join(split(server_socket(Server::source, "source"), "/"), "%2F");
  const BareProxy proxy(url_at("%2F" + host), patient + replica_yaml(server_socket(Server::replica1, "replica1")),
                        path);
  const ClientOptions options{.login = proxy.login(), .socket_path = path};
  REQUIRE_MESSAGE(proxy.offloads(options), proxy.log());
  check_served(options);
}

}  // namespace tidemark::differential
