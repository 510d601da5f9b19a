// The Source ships a commit before it shows it, so it can be behind its own Replicas.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

struct HeldCommit : Scenario {
  static ProxyOptions one_replica(const std::string& yaml) { return {.yaml = yaml, .replicas = {Server::replica1}}; }

  // Leaves `client` having read, on a Replica, a commit that the Source does not show.
  void read_held_commit(Connection& client) {
    reach_replica(client, 0);
    cluster().synchronous(Synchronous::hold);
    source.send(increment);
    wait_until("the Replica shows the held commit", [] { return shown_by(Server::replica1) == 1; });
    reach_replica(client, 1);
    REQUIRE(shown_by(Server::source) == 0);
  }

  void check_waits_for_release(Connection& client, const std::string& sql) {
    client.send(sql);
    CHECK_FALSE(client.answered(a_while));
    cluster().synchronous(Synchronous::off);
    const Reading reading(client.await());
    CHECK(reading.n == 1);
    CHECK(reading.server == Server::source);
    CHECK(source.await().affected == 1);
  }
};

}  // namespace

TEST_CASE_FIXTURE(HeldCommit, "held commit: a read on the Source waits for what a Replica showed") {
  const Proxy proxy(one_replica(reads(each_scope(), replicas_only)));
  Connection client = proxy.connect();
  read_held_commit(client);
  check_waits_for_release(client, source_read_sql());
}

TEST_CASE_FIXTURE(HeldCommit, "held commit: a transaction on the Source waits too") {
  const Proxy proxy(one_replica(reads(each_scope(), replicas_only)));
  Connection client = proxy.connect();
  read_held_commit(client);
  client.run(by_dialect("BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN"));
  check_waits_for_release(client, read_sql());
}

TEST_CASE_FIXTURE(HeldCommit, "held commit: for everyone, a client of another proxy waits too") {
  const Proxy first(one_replica(reads("everyone", replicas_only)));
  const Proxy second(one_replica(reads("everyone", replicas_only)));
  Connection reader = first.connect();
  Connection next = second.connect();
  reach_replica(next, 0);
  read_held_commit(reader);
  check_waits_for_release(next, source_read_sql());
}

TEST_CASE_FIXTURE(HeldCommit, "held commit: a redirect waits when the Replica that showed it is gone") {
  const Proxy proxy(one_replica(reads(each_scope(), std::string("wait: 5s, ") + long_limits)));
  Connection client = proxy.connect();
  read_held_commit(client);
  cluster().kill(Server::replica1);
  proxy.wait_serving(Server::replica1, false);
  check_waits_for_release(client, read_sql());
}

TEST_CASE_FIXTURE(HeldCommit, "held commit: reads.deadline ends the wait with TM001") {
  const Proxy proxy(one_replica(reads(each_scope(), "wait: 2s, deadline: 2s")));
  Connection client = proxy.connect();
  read_held_commit(client);
  check_error(client.query(source_read_sql()), "TM001", 50001);
  cluster().synchronous(Synchronous::off);
  CHECK(source.await().ok());
  CHECK(client.number(source_read_sql()) == 1);
}

TEST_CASE_FIXTURE(Scenario, "a long open transaction stops no read, even with the Replicas down") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  source.run("BEGIN");
  source.run(other_write);
  long n = 0;
  while (n < 5) {
    client.run(increment);
    reach_replica(client, ++n);
    CHECK(client.number(source_read_sql()) == n);
  }
  reach_replica(client, n);
  for (const Server replica : replicas) cluster().kill(replica);
  CHECK(read(client).n == n);
  for (const Server replica : replicas) proxy.wait_serving(replica, false);
  client.run(increment);
  CHECK(read(client).n == n + 1);
  CHECK(client.route().reason == "no_replica");
}

}  // namespace tidemark::test
