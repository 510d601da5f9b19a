// Where statements run, and how the proxy says so.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

std::string begin_snapshot() {
  return by_dialect("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "START TRANSACTION READ ONLY");
}

std::string try_lock() { return by_dialect("SELECT pg_try_advisory_lock(7)::int", "SELECT GET_LOCK('publisher', 0)"); }

void check_on_source(Connection& client, const std::string& sql, const std::string& reason) {
  CAPTURE(sql);
  client.run(sql);
  const Route route = client.route();
  CHECK(route.role == "source");
  CHECK(route.port == cluster().port(Server::source));
  CHECK(route.reason == reason);
}

}  // namespace

TEST_CASE_FIXTURE(Scenario, "a read-only transaction sees the write before it, in one snapshot on one Replica") {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  cluster().pause(Server::replica1);
  client.run(increment);

  client.run(begin_snapshot());
  for (int round = 0; round < 3; ++round) {
    const Reading reading = read(client);
    CHECK(reading.n == 1);
    CHECK(reading.server == Server::replica2);
    source.run(increment);
    cluster().heal();
  }
  client.run("COMMIT");
  CHECK(proxy.statements({{"role", "replica"}, {"reason", "read_only_transaction"}}) >= 3);
  CHECK(read(client).n == 4);
  CHECK(client.run(increment).affected == 1);
}

TEST_CASE_FIXTURE(Scenario, "a lock inside a read-only transaction on a Replica is refused with TM004") {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  client.run(begin_snapshot());
  const Reading reading = read(client);
  REQUIRE(reading.on_replica());
  check_error(client.query(try_lock()), "TM004", 50004);
  CHECK(cluster().connect(reading.server).number(try_lock()) == 1);
  client.run("ROLLBACK");
  CHECK(client.number(try_lock()) == 1);
}

TEST_CASE_FIXTURE(Scenario, "a transaction stays on the Source once it has written, or if it is serializable") {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  client.run("BEGIN");
  client.run(increment);
  const Reading own = read(client);
  CHECK(own.n == 1);
  CHECK(own.server == Server::source);
  client.run("ROLLBACK");
  reach_replica(client, 0);

  if (!on_postgres()) client.run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
  client.run(by_dialect("BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY", "START TRANSACTION READ ONLY"));
  CHECK(read(client).server == Server::source);
  client.run("COMMIT");
  reach_replica(client, 0);
}

TEST_CASE_FIXTURE(Scenario, "two publishers never both get a lock") {
  Connection on_replica1 = cluster().connect(Server::replica1);
  Connection on_replica2 = cluster().connect(Server::replica2);
  REQUIRE(on_replica1.number(try_lock()) + on_replica2.number(try_lock()) == 2);

  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection first = proxy.connect();
  Connection second = proxy.connect();
  CHECK(first.number(try_lock()) == 1);
  reach_replica(first, 0);
  CHECK(second.number(try_lock()) == 0);
  CHECK(source.number(try_lock()) == 0);

  first = proxy.connect();
  CHECK(eventually([&] { return second.number(try_lock()) == 1; }));
}

TEST_CASE_FIXTURE(Scenario, "tidemark.route and the metrics say where each statement ran, and why") {
  source.run("CREATE TABLE IF NOT EXISTS store_outbox_event (id int PRIMARY KEY)");
  cluster().wait_caught_up();
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);

  const std::map<std::string, std::string> by_reason{{"write", increment},
                                                     {"source_table", "SELECT * FROM store_outbox_event"},
                                                     {"lock", "SELECT * FROM counter FOR UPDATE"},
                                                     {"forced", source_read_sql()}};
  for (const auto& [reason, sql] : by_reason) {
    check_on_source(client, sql, reason);
    CHECK(proxy.statements({{"server", cluster().address(Server::source)}, {"role", "source"}, {"reason", reason}}) ==
          1);
  }

  const Labels plain_reads{{"role", "replica"}, {"reason", "plain_read"}};
  const long before = proxy.statements(plain_reads);
  const Reading reading = read(client);
  const Route route = client.route();
  CHECK(route.role == "replica");
  CHECK(route.port == cluster().port(reading.server));
  CHECK(route.reason == "plain_read");
  CHECK(proxy.statements(plain_reads) == before + 1);
  CHECK(proxy.statements({{"server", cluster().address(reading.server)}}) > 0);
  CHECK(proxy.statements({{"role", "proxy"}}) >= 5);
  CHECK(proxy.metric("tidemark_probes_total", {{"server", cluster().address(Server::source)}}) > 0);
  CHECK(proxy.metric("tidemark_read_wait_seconds_count") > 0);
  CHECK(proxy.metric("tidemark_client_connections") == 1);
  CHECK(proxy.get("/livez").status == 200);
}

TEST_CASE_FIXTURE(Scenario, "a Replica that dies under a running read costs the client no error") {
  const std::string scope = each_scope();
  source.run("DROP FUNCTION IF EXISTS nap_on");
  source.run(by_dialect(R"(CREATE FUNCTION nap_on(port int) RETURNS int LANGUAGE sql AS
                           'SELECT 0 FROM pg_sleep(CASE inet_server_port() WHEN port THEN 50 ELSE 0 END)')",
                        "CREATE FUNCTION nap_on(at int) RETURNS int NO SQL RETURN SLEEP(IF(@@port = at, 50, 0))"));
  cluster().wait_caught_up();
  const Proxy proxy(reads(scope, replicas_only) + "routing: {replica_functions: [nap_on]}");
  Connection client = proxy.connect();
  cluster().pause(Server::replica2);
  client.run(increment);
  const auto napping_read = [](int port) {
    return fmt::format("SELECT n, {}, nap_on({}) FROM counter WHERE id = 1", port_expression(), port);
  };
  wait_until("the function runs on a Replica", [&] { return Reading(client.query(napping_read(0))).on_replica(); });

  client.send(napping_read(cluster().port(Server::replica1)));
  Connection watcher = cluster().admin(Server::replica1);
  wait_until("the read is running", [&] {
    return watcher.number(
               by_dialect("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
                          "SELECT count(*) FROM information_schema.processlist WHERE state = 'User sleep'")) == 1;
  });
  cluster().resume(Server::replica2);
  cluster().kill(Server::replica1);
  const Reading reading(client.await());
  CHECK(reading.n == 1);
  CHECK(reading.server != Server::replica1);
  CHECK(proxy.metric("tidemark_read_retries_total") == 1);

  proxy.wait_serving(Server::replica1, false);
  cluster().restart(Server::replica1);
  proxy.wait_serving(Server::replica1);
}

TEST_CASE_FIXTURE(Scenario, "without the probes' grant reads stay on the Source, and the log says how to mend it") {
  const std::string grant = on_postgres()                   ? "pg_monitor"
                            : database() == Database::mysql ? "REPLICATION CLIENT"
                                                            : "BINLOG MONITOR, SLAVE MONITOR";
  const Proxy proxy(ProxyOptions{.source = create_user("ungranted", "secret"), .wait_for_replicas = false});
  CHECK(eventually([&] { return contains(proxy.log(), "GRANT " + grant); }));
  Connection client = proxy.connect();
  for (int round = 0; round < 10; ++round) CHECK(read(client).server == Server::source);

  cluster().admin().run(fmt::format("GRANT {} {} TO ungranted", grant, by_dialect("", "ON *.*")));
  reach_replica(client, 0);
}

}  // namespace tidemark::test
