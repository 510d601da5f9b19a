// Server connections that are lost or given back under a client.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

long held(const Proxy& proxy) {
  const Labels labels{{"server", cluster().address(Server::source)}, {"state", "held"}};
  return static_cast<long>(proxy.metric("tidemark_pool_connections", labels));
}

}  // namespace

TEST_CASE_FIXTURE(Scenario,
                  "a client that outlives its Source connection keeps autocommit off" * only_on("mysql mariadb")) {
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  client.run(increment);
  // From here on the catalog knows that the statements leave no state.
  CHECK(read(client).on_replica());
  client.run("SET autocommit = 0");
  read(client);
  client.run("COMMIT");
  const std::string id = client.value("SELECT CONNECTION_ID()");
  source.run("KILL " + id);
  wait_until("no Source connection is held", [&] { return held(proxy) == 0; });

  client.run(increment);
  client.run("ROLLBACK");
  CHECK(shown_by(Server::source) == 1);
}

TEST_CASE_FIXTURE(Scenario, "a setting that cannot be carried ends with its connection" * only_on("mysql mariadb")) {
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  client.run("SET foreign_key_checks = 0");
  CHECK(read(client).on_replica());
  source.run("KILL " + client.value("SELECT CONNECTION_ID()"));
  wait_until("no Source connection is held", [&] { return held(proxy) == 0; });
  CHECK(client.query(increment).lost_connection());
  CHECK(shown_by(Server::source) == 0);
}

TEST_CASE_FIXTURE(Scenario, "a client that has only read gives its Source connection back, and keeps its settings") {
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  client.run(by_dialect("SET TIME ZONE 'Asia/Tokyo'", "SET time_zone = '+09:00'"));
  CHECK(held(proxy) >= 1);
  CHECK(read(client).on_replica());
  wait_until("no Source connection is held", [&] { return held(proxy) == 0; });

  const std::string zone = by_dialect("current_setting('TimeZone')", "@@time_zone");
  CHECK(client.value("SELECT " + zone + " FROM counter WHERE id = 1 FOR UPDATE") == by_dialect("Asia/Tokyo", "+09:00"));
  CHECK(client.route().role == "source");
}

TEST_CASE_FIXTURE(Scenario, "a transaction on a Replica that hangs ends") {
  const Proxy proxy(ProxyOptions{.yaml = reads("everyone", replicas_only), .replicas = {Server::replica1}});
  Connection client = proxy.connect();
  client.run(by_dialect("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "START TRANSACTION READ ONLY"));
  REQUIRE(read(client).on_replica());
  cluster().freeze(Server::replica1);
  CHECK_FALSE(client.query(read_sql()).ok());
}

}  // namespace tidemark::test
