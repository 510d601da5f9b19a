#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

// The database's own command-line client, reading statements from its input.
Command stock_client(const Login& login) {
  const std::string& bin = cluster().setting("BIN");
  if (on_postgres()) return {bin + "/psql", "-XAtq", "-F\t", "-vON_ERROR_STOP=1", login.url()};
  return {database() == Database::mysql ? bin + "/mysql" : "mariadb",
          "--no-defaults",
          "--skip-column-names",
          "--host=127.0.0.1",
          fmt::format("--port={}", login.port),
          "--user=" + login.user,
          "--password=" + login.password,
          login.database};
}

void check_works(const Proxy& proxy, Login login) {
  login.port = proxy.port();
  Connection client(login);
  client.run(increment);
  reach_replica(client, 1);
  CHECK(client.value("SELECT current_user FROM counter").starts_with(login.user));
}

}  // namespace

TEST_CASE_FIXTURE(Scenario, "login: nobody gets in without a listed user's password") {
  const Proxy proxy;
  const auto refusal_of = [&](const std::string& user, const std::string& password) {
    const auto error = Connection::refusal({proxy.port(), user, password, proxy.login().database});
    REQUIRE(error);
    return *error;
  };
  const Login& app = proxy.login();
  const Login unlisted = cluster().admin_login();
  for (const Error& error : {refusal_of(app.user, "wrong"), refusal_of(app.user, app.password + "x"),
                             refusal_of("stranger", app.password), refusal_of(unlisted.user, unlisted.password)}) {
    INFO(error.message);
    CHECK(contains(error.message, by_dialect("password authentication failed", "Access denied")));
    CHECK(error.number == (on_postgres() ? 0 : 1045));
  }
  refusal_of(app.user, "");
  refusal_of("stranger", "");

  CHECK(proxy.metric("tidemark_login_failures_total") >= 4);
  CHECK_FALSE(contains(proxy.log(), app.password));
  check_works(proxy, app);
}

TEST_CASE_FIXTURE(Scenario, "login: an unknown database is refused as the Source refuses it") {
  const Proxy proxy;
  Login login = cluster().login();
  login.database = "nowhere";
  const auto direct = Connection::refusal(login);
  login.port = proxy.port();
  const auto proxied = Connection::refusal(login);
  REQUIRE(direct);
  REQUIRE(proxied);
  CHECK(proxied->number == direct->number);
  CHECK(contains(proxied->message, "nowhere"));
}

TEST_CASE_FIXTURE(Scenario, "login: a further user works on every server, as that user") {
  const std::string password = "p@ss: w\u00f6rd/#1";
  std::string method;
  SUBCASE("the server's default method") {}
  const std::string has_native = "SELECT 1 FROM information_schema.plugins WHERE plugin_name = 'mysql_native_password'";
  if (database() == Database::mysql && !source.run(has_native).rows.empty()) {
    SUBCASE("mysql_native_password") { method = "WITH mysql_native_password"; }
  }
  const Login login = create_user("clerk", password, method);
  const Proxy proxy(fmt::format("users: [{{name: clerk, password: \"{}\"}}]", password));
  check_works(proxy, login);
}

TEST_CASE_FIXTURE(Scenario, "login: a client may open with either of MySQL's methods" * only_on("mysql mariadb")) {
  const Proxy proxy;
  for (const std::string method : {"mysql_native_password", "caching_sha2_password"}) {
    CAPTURE(method);
    const auto log_in_with = [&](const std::string& password) {
      Login login = proxy.login();
      login.password = password;
      Command command = stock_client(login);
      command.insert(command.begin() + 2, "--default-auth=" + method);
      return run(command, "SELECT n FROM counter WHERE id = 1");
    };
    // MySQL 9's client has the older method only as a plug-in, which it may not find.
    const Exit accepted = log_in_with(proxy.login().password);
    if (contains(accepted.err, "'mysql_native_password' cannot be loaded")) continue;
    INFO(accepted.err);
    CHECK(accepted.out == "0\n");
    CHECK(log_in_with("wrong").code != 0);
  }
}

TEST_CASE_FIXTURE(Scenario, "the stock client writes, and reads that on a Replica") {
  const Proxy proxy(ProxyOptions{.yaml = reads(each_scope(), replicas_only), .replicas = {Server::replica1}});
  Connection first = proxy.connect();
  reach_replica(first, 0);
  CHECK(output_of(stock_client(proxy.login()), fmt::format("{};\n{};\n", increment, read_sql())) ==
        fmt::format("1\t{}\n", cluster().port(Server::replica1)));

  const Exit failed = run(stock_client(proxy.login()), "SELECT nothing_here FROM counter;\n");
  CHECK(failed.code != 0);
  CHECK(contains(failed.err, "nothing_here"));
}

}  // namespace tidemark::test
