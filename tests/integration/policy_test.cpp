// The keys under `reads`: what happens when no Replica shows the floor.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

// A client that has written what neither Replica shows.
struct AheadOfReplicas {
  explicit AheadOfReplicas(const std::string& keys) : proxy(reads(each_scope(), keys)) {
    reach_replica(client, 0);
    cluster().pause_replicas();
    client.run(increment);
  }

  Proxy proxy;
  Connection client = proxy.connect();
};

struct SteadyLag : Scenario {
  static constexpr int reads_in_a_row = 20;

  // How many reads run on Replicas after the client's one write, while someone else keeps writing.
  int reads_on_replicas(const std::string& yaml) {
    const Proxy proxy(yaml);
    Connection client = proxy.connect();
    reach_replica(client, 0);
    for (const Server replica : replicas) cluster().delay(replica, 3s);
    client.run(increment);
    int count = 0;
    for (int index = 0; index < reads_in_a_row; ++index) {
      source.run(other_write);
      const Reading reading = read(client);
      CHECK(reading.n == 1);
      count += reading.on_replica() ? 1 : 0;
    }
    return count;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scenario, "reads.wait: a read waits for whichever Replica gets there first, and a write does not") {
  auto [proxy, client] = AheadOfReplicas(replicas_only);
  client.run(increment);
  const double waited = proxy.metric("tidemark_read_wait_seconds_sum");
  client.send(read_sql());
  CHECK_FALSE(client.answered(a_while));
  CHECK(proxy.connect().run(other_write).affected == 1);
  cluster().resume(Server::replica2);
  const Reading reading(client.await());
  CHECK(reading.n == 2);
  CHECK(reading.server == Server::replica2);
  CHECK(proxy.metric("tidemark_read_wait_seconds_sum") > waited + 0.1);
}

TEST_CASE_FIXTURE(Scenario, "reads.wait: a client may leave while its read waits") {
  auto [proxy, client] = AheadOfReplicas(replicas_only);
  client.send(read_sql());
  CHECK_FALSE(client.answered(a_while));
  client = proxy.connect();
  cluster().resume_replicas();
  cluster().wait_caught_up();
  reach_replica(client, 1);
  const Proxy& running = proxy;
  CHECK(eventually([&] { return running.metric("tidemark_client_connections") == 1; }));
}

TEST_CASE_FIXTURE(Scenario, "reads.on_timeout: redirect sends the read to the Source") {
  auto [proxy, client] = AheadOfReplicas(long_limits);
  const double redirects = proxy.metric("tidemark_read_redirects_total");
  const Reading reading = read(client);
  CHECK(reading.n == 1);
  CHECK(reading.server == Server::source);
  const Route route = client.route();
  CHECK(route.role == "source");
  CHECK(route.reason == "lag");
  CHECK(proxy.metric("tidemark_read_redirects_total") == redirects + 1);
}

TEST_CASE_FIXTURE(Scenario, "reads.on_timeout: fail gives TM001, and the connection goes on") {
  auto [proxy, client] = AheadOfReplicas("wait: 1s, on_timeout: fail, max_lag: 60s");
  check_error(client.query(read_sql()), "TM001", 50001);
  check_error(client.execute(read_sql()), "TM001", 50001);
  CHECK(proxy.metric("tidemark_errors_total") == 2);
  CHECK(client.number("SELECT 7") == 7);
  CHECK(client.number(read_sql() + " /*tidemark_read='stale'*/") == 0);
  cluster().heal();
  CHECK(Reading(client.execute(read_sql())).n == 1);
}

TEST_CASE_FIXTURE(Scenario, "reads.max_lag: a Replica further behind serves no one") {
  const Proxy proxy(reads("connection", "max_lag: 1s"));
  Connection client = proxy.connect();
  const Server lagging = reach_replica(client, 0);
  cluster().pause(lagging);
  source.run(increment);
  proxy.wait_serving(lagging, false);
  const Labels labels{{"server", cluster().address(lagging)}};
  CHECK(eventually([&] { return proxy.metric("tidemark_replica_lag_seconds", labels) >= 1; }));
  cluster().wait_caught_up(other_than(lagging));
  CHECK(reach_replica(client, 1) == other_than(lagging));

  cluster().resume(lagging);
  proxy.wait_serving(lagging);
  CHECK(eventually([&] { return proxy.metric("tidemark_replica_lag_seconds", labels) < 1; }));
}

TEST_CASE_FIXTURE(Scenario, "connection: a reader stays on its lagging Replica, and needs no probes") {
  constexpr int reads_in_a_row = 1000;
  const Proxy proxy(reads("connection", long_limits));
  Connection client = proxy.connect();
  const Server own = reach_replica(client, 0);
  cluster().pause(own);
  source.run(increment);
  cluster().wait_caught_up(other_than(own));

  const double probes = proxy.metric("tidemark_probes_total");
  for (int index = 0; index < reads_in_a_row; ++index) {
    // Time for a probe to give the reader's mark a position that its own Replica does not show.
    if (index == reads_in_a_row / 2) sleep_for(1s);
    REQUIRE(read(client).server == own);
  }
  CHECK(proxy.metric("tidemark_probes_total") - probes < reads_in_a_row / 2);
}

TEST_CASE_FIXTURE(SteadyLag, "reads.rejoin: after a few redirects one read waits out the lag") {
  CHECK(reads_on_replicas(reads("connection", std::string("rejoin: 20s, ") + long_limits)) >= reads_in_a_row - 5);
}

TEST_CASE_FIXTURE(SteadyLag, "reads.rejoin: without it, one write strands a session on the Source") {
  CHECK(reads_on_replicas(reads("connection", std::string("rejoin: 1ms, ") + long_limits)) == 0);
}

TEST_CASE_FIXTURE(SteadyLag, "reads.rejoin: it does not apply to everyone") {
  CHECK(reads_on_replicas(reads("everyone", std::string("rejoin: 20s, ") + long_limits)) == 0);
}

}  // namespace tidemark::test
