// Ways in which a Replica is older than it looks. Each test first shows the stale answer past the proxy.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

// With both Replicas paused at 0 and the Source at 1, the client must read 1 until, and after, they catch up.
void check_avoids_paused_replicas(Connection& client) {
  for (const Server replica : replicas) REQUIRE(Scenario::shown_by(replica) == 0);
  REQUIRE(Scenario::shown_by(Server::source) == 1);
  CHECK(read(client).n == 1);
  cluster().resume(Server::replica2);
  CHECK(reach_replica(client, 1) == Server::replica2);
}

// Leaves unflushed log alone for longer than `short_wait`, so that only Tidemark can get it to a Replica in time.
struct IdleWalWriter : Scenario {
  static constexpr const char* short_wait = "wait: 5s, on_timeout: fail";

  IdleWalWriter() {
    admin.run("ALTER SYSTEM SET wal_writer_delay = '10s'");
    admin.run("SELECT pg_reload_conf()");
  }
  ~IdleWalWriter() {
    admin.query("ROLLBACK");
    admin.query("ALTER SYSTEM RESET wal_writer_delay");
    admin.query("SELECT pg_reload_conf()");
  }

  bool has_unflushed_log() {
    return source.value("SELECT pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()") == "t";
  }

  Connection admin = cluster().admin();
};

}  // namespace

TEST_CASE_FIXTURE(Scenario, "a paused Replica does not serve the client that wrote") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  for (const std::string way : {"text", "prepared", "transaction"}) {
    CAPTURE(way);
    client.run("UPDATE counter SET n = 0");
    cluster().heal();
    reach_replica(client, 0);
    cluster().pause_replicas();
    if (way == "transaction") client.run("BEGIN");
    REQUIRE((way == "prepared" ? client.execute(increment) : client.query(increment)).ok());
    if (way == "transaction") client.run("COMMIT");
    check_avoids_paused_replicas(client);
  }
}

TEST_CASE_FIXTURE(Scenario, "everyone: a paused Replica does not hide a write that passed no proxy") {
  const Proxy proxy(reads("everyone", long_limits));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  cluster().pause_replicas();
  source.run(increment);
  check_avoids_paused_replicas(client);
}

TEST_CASE_FIXTURE(Scenario, "everyone: a read that ran ahead of its probe is run again if the Source has moved") {
  std::size_t size = 1;
  bool prepared = false;
  SUBCASE("text") {}
  SUBCASE("prepared") { prepared = true; }
  SUBCASE("a result too large to hold back") { size = 100'000; }
  const Proxy proxy(reads("everyone", long_limits));
  Connection client = proxy.connect();
  const auto padded_read = [&](std::size_t padding) {
    const std::string sql = fmt::format("SELECT n, repeat('x', {}) FROM counter WHERE id = 1", padding);
    const Result result = prepared ? client.execute(sql) : client.query(sql);
    REQUIRE(result.rows.size() == 1);
    CHECK(result.rows[0].at(1).size() == padding);
    return std::stol(result.rows[0].at(0));
  };
  long n = 0;
  // A slow machine, or a routine probe that sees the write first, keeps a read from running early.
  wait_until("a read has run early and in vain", [&] {
    cluster().heal();
    reach_replica(client, n);
    cluster().pause_replicas();
    for (int read = 0; read < 50; ++read) REQUIRE(padded_read(1) == n);
    const double retries = proxy.metric("tidemark_read_retries_total");
    source.run(increment);
    REQUIRE(padded_read(size) == ++n);
    REQUIRE(shown_by(Server::replica1) == n - 1);
    return proxy.metric("tidemark_read_retries_total") > retries;
  });
  CHECK(proxy.statements({{"role", "replica"}}) > 0);
}

TEST_CASE_FIXTURE(Scenario, "a probe waits on the Replica for what a read lacks" * only_on("mysql mariadb")) {
  const Proxy proxy({.yaml = reads("everyone", replicas_only), .replicas = {Server::replica1}});
  Connection client = proxy.connect();
  reach_replica(client, 0);
  cluster().pause(Server::replica1);
  source.run(increment);
  client.send(read_sql());
  Connection replica = cluster().admin(Server::replica1);
  wait_until("a probe is waiting", [&] {
    return replica.number(
               "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'Waiting%GTID%' AND info LIKE "
               "'SELECT @@global.read_only%'") > 0;
  });
  CHECK_FALSE(client.answered(a_while));
  cluster().resume(Server::replica1);
  const Reading reading(client.await());
  CHECK(reading.n == 1);
  CHECK(reading.on_replica());
}

TEST_CASE_FIXTURE(Scenario, "everyone: commits under way from two origins both bind a read" * only_on("mysql")) {
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  Connection first = cluster().admin();
  Connection second = cluster().admin();
  const std::string uuid = source.value("SELECT SUBSTRING(UUID(), 2)");
  first.run("SET gtid_next = '1" + uuid + ":1'");
  second.run("SET gtid_next = '2" + uuid + ":1'");
  second.run("BEGIN");
  second.run(increment);
  first.run("BEGIN");
  first.run(other_write);
  client.send(read_sql());
  CHECK_FALSE(client.answered(a_while));
  first.run("COMMIT");
  CHECK_FALSE(client.answered(a_while));
  second.run("COMMIT");
  const Reading reading(client.await());
  CHECK(reading.n == 1);
  CHECK(reading.on_replica());
}

TEST_CASE_FIXTURE(Scenario, "what a client read on the Source binds the Replicas") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  cluster().pause_replicas();
  source.run(increment);
  REQUIRE(client.number(source_read_sql()) == 1);
  check_avoids_paused_replicas(client);
}

TEST_CASE_FIXTURE(Scenario, "what a client read on one Replica binds the other") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  const Server ahead = reach_replica(client, 0);
  const Server behind = other_than(ahead);
  cluster().pause(behind);
  source.run(increment);
  cluster().wait_caught_up(ahead);
  REQUIRE(reach_replica(client, 1) == ahead);

  cluster().kill(ahead);
  REQUIRE(shown_by(behind) == 0);
  CHECK(read(client).n == 1);
  cluster().resume(behind);
  CHECK(reach_replica(client, 1) == behind);
}

TEST_CASE_FIXTURE(Scenario, "a commit that an error hides still counts") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  client.run(other_write);
  reach_replica(client, 0);
  cluster().pause_replicas();
  if (on_postgres()) {
    REQUIRE_FALSE(client.query(fmt::format("BEGIN; {}; COMMIT; SELECT 1 / 0", increment)).ok());
  } else {
    client.run("BEGIN");
    client.run(increment);
    REQUIRE_FALSE(client.query("CREATE TABLE counter (id int)").ok());
  }
  check_avoids_paused_replicas(client);
}

TEST_CASE_FIXTURE(Scenario, "rows that a CALL read after its own commit still count") {
  source.run("DROP PROCEDURE IF EXISTS write_then_read");
  source.run(on_postgres() ? fmt::format(R"(CREATE PROCEDURE write_then_read(INOUT seen int = 0) LANGUAGE plpgsql AS $$
                                            BEGIN {}; COMMIT; PERFORM pg_advisory_xact_lock(1);
                                                  SELECT n INTO seen FROM counter WHERE id = 1; END $$)",
                                         other_write)
                           : fmt::format(R"(CREATE PROCEDURE write_then_read()
                                            BEGIN {}; DO GET_LOCK('gate', 60); DO RELEASE_LOCK('gate');
                                                  SELECT n FROM counter WHERE id = 1; END)",
                                         other_write));
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  reach_replica(client, 0);

  source.run(by_dialect("SELECT pg_advisory_lock(1)", "DO GET_LOCK('gate', 60)"));
  client.send("CALL write_then_read()");
  wait_until("the procedure has committed", [&] { return source.number("SELECT n FROM counter WHERE id = 2") == 1; });
  cluster().wait_caught_up();
  cluster().pause_replicas();
  source.run(increment);
  source.run(by_dialect("SELECT pg_advisory_unlock(1)", "DO RELEASE_LOCK('gate')"));
  REQUIRE(client.await().number() == 1);
  check_avoids_paused_replicas(client);
}

TEST_CASE_FIXTURE(Scenario, "a Replica that restarts behind where it was loses its excuse") {
  const std::string scope = each_scope();
  if (on_postgres()) {
    // A crashed Replica reopens at what its files hold, which must include the table.
    cluster().admin().run("CHECKPOINT");
    cluster().wait_caught_up();
    cluster().admin(Server::replica1).run("CHECKPOINT");
  }
  cluster().delay(Server::replica1, 1h);
  cluster().backup(Server::replica1);
  cluster().delay(Server::replica1, 0s);
  const Proxy proxy(ProxyOptions{.yaml = reads(scope, long_limits), .replicas = {Server::replica1}});
  Connection client = proxy.connect();
  source.run(increment);
  cluster().wait_caught_up();
  reach_replica(client, 1);

  const Labels replica{{"server", cluster().address(Server::replica1)}};
  cluster().restore(Server::replica1);
  REQUIRE(shown_by(Server::replica1) == 0);
  const double probes = proxy.metric("tidemark_probes_total", replica);
  wait_until("the proxy has probed the new run", [&] {
    return proxy.metric("tidemark_server_up", replica) == 1 &&
           proxy.metric("tidemark_probes_total", replica) > probes + 2;
  });
  CHECK(read(client).n == 1);
  cluster().delay(Server::replica1, 0s);
  reach_replica(client, 1);
}

TEST_CASE_FIXTURE(Scenario, "an errant GTID on a Replica binds no other server" * only_on("mysql")) {
  const std::string scope = each_scope();
  Connection admin = cluster().admin(Server::replica1);
  const std::string errant = admin.value("SELECT CONCAT(UUID(), ':1')");
  const std::string commit_errant =
      fmt::format("SET gtid_next = '{}'; BEGIN; COMMIT; SET gtid_next = AUTOMATIC", errant);
  const Undo spread_it(commit_errant);
  admin.run(fmt::format("SET GLOBAL super_read_only = OFF; {}; SET GLOBAL super_read_only = ON", commit_errant));
  REQUIRE(contains(admin.value("SELECT @@gtid_executed"), errant));
  REQUIRE_FALSE(contains(source.value("SELECT @@gtid_executed"), errant));

  const Proxy proxy(reads(scope, replicas_only));
  Connection client = proxy.connect();
  long n = 0;
  for (const Server current : replicas) {
    cluster().pause(other_than(current));
    cluster().resume(current);
    client.run(increment);
    CHECK(reach_replica(client, ++n) == current);
    CHECK(client.number(source_read_sql()) == n);
  }
}

TEST_CASE_FIXTURE(IdleWalWriter, "an asynchronous commit is seen on a Replica" * only_on("postgres")) {
  const std::string scope = each_scope();
  // The setting is changed where no proxy can see it.
  source.run(R"(CREATE OR REPLACE FUNCTION relax() RETURNS trigger LANGUAGE plpgsql AS $$
                            BEGIN SET LOCAL synchronous_commit = off; RETURN NEW; END $$;
                            CREATE TRIGGER relax BEFORE UPDATE ON counter FOR EACH ROW EXECUTE FUNCTION relax())");
  long n = 0;
  Connection replica = cluster().connect(Server::replica1);
  wait_until("a Replica at the flush LSN misses a commit", [&] {
    source.run(increment);
    ++n;
    const std::string flushed = source.value("SELECT pg_current_wal_flush_lsn()");
    wait_until("the Replica is at the flush LSN",
               [&] { return replica.value(fmt::format("SELECT pg_last_wal_replay_lsn() >= '{}'", flushed)) == "t"; });
    return read(replica).n < n;
  });
  cluster().wait_caught_up();

  const Proxy proxy(reads(scope, short_wait));
  Connection client = proxy.connect();
  reach_replica(client, n);
  for (int round = 0; round < 20; ++round) {
    client.run(increment);
    const Reading reading = read(client);
    REQUIRE(reading.n == ++n);
    REQUIRE(reading.on_replica());
  }
}

TEST_CASE_FIXTURE(IdleWalWriter, "log that no Replica will be sent does not hold reads up" * only_on("postgres")) {
  const Proxy proxy(reads(each_scope(), short_wait));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  long n = 0;
  admin.run("BEGIN");
  // The insert LSN then points past the header of a new segment, or past the work of an open transaction.
  for (const std::string disturbance : {"SELECT pg_switch_wal()", other_write, other_write, other_write}) {
    CAPTURE(disturbance);
    client.run(increment);
    wait_until("the insert LSN is past the flush LSN",
               [&] { return admin.run(disturbance).ok() && has_unflushed_log(); });
    REQUIRE(client.number(source_read_sql()) == ++n);
    const Reading reading = read(client);
    CHECK(reading.n == n);
    CHECK(reading.on_replica());
  }
}

}  // namespace tidemark::test
