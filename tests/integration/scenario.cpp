#include "tests/integration/scenario.hpp"

namespace tidemark::test {

std::string each_scope() {
  std::string scope;
  SUBCASE("scope: everyone") { scope = "everyone"; }
  SUBCASE("scope: connection") { scope = "connection"; }
  return scope;
}

std::string reads(const std::string& scope, const std::string& keys) {
  return fmt::format("reads: {{scope: {}, {}}}\n", scope, keys);
}

doctest::skip only_on(const std::string& databases) {
  return {!contains(databases, environment("TIDEMARK_TEST_DATABASE"))};
}

std::string read_sql() { return fmt::format("SELECT n, {} FROM counter WHERE id = 1", port_expression()); }

std::string source_read_sql() { return read_sql() + " /*tidemark_read='source'*/"; }

Reading::Reading(const Result& result)
    : n(result.number(0)), server(static_cast<Server>(result.number(1) - cluster().port(Server::source))) {}

Reading read(Connection& client) { return Reading(client.query(read_sql())); }

Server reach_replica(Connection& client, long expected) {
  Server server = Server::source;
  wait_until("a read runs on a Replica", [&] {
    const Reading reading = read(client);
    REQUIRE(reading.n == expected);
    server = reading.server;
    return reading.on_replica();
  });
  return server;
}

Server other_than(Server replica) { return replica == Server::replica1 ? Server::replica2 : Server::replica1; }

void check_error(const Result& result, const std::string& sqlstate, unsigned mysql_number) {
  INFO(result);
  REQUIRE(result.error);
  CHECK(result.error->sqlstate == sqlstate);
  CHECK(result.error->number == (on_postgres() ? 0 : mysql_number));
  CHECK(result.error->message.starts_with("tidemark:"));
}

Undo::~Undo() {
  try {
    cluster().admin().run(sql_);
  } catch (const std::exception& error) {
    FAIL_CHECK(std::string(error.what()));
  }
}

Scenario::Scenario() {
  source.run("DROP TABLE IF EXISTS counter");
  source.run("CREATE TABLE counter (id int PRIMARY KEY, n int NOT NULL)");
  source.run("INSERT INTO counter VALUES (1, 0), (2, 0)");
  cluster().wait_caught_up();
}

long Scenario::shown_by(Server server) { return cluster().connect(server).number(read_sql()); }

Login Scenario::create_user(const std::string& name, const std::string& password, const std::string& method) {
  Connection admin = cluster().admin();
  admin.run("DROP USER IF EXISTS " + name);
  admin.run(
      fmt::format("CREATE USER {} {} '{}'", name, by_dialect("PASSWORD", "IDENTIFIED " + method + " BY"), password));
  admin.run("GRANT SELECT, UPDATE ON counter TO " + name);
  cluster().wait_caught_up();
  Login login = cluster().login();
  login.user = name;
  login.password = password;
  return login;
}

}  // namespace tidemark::test
