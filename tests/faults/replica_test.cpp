// Replicas that crash, hang, are cut off, or follow in unusual ways.
#include "tests/faults/stopwatch.hpp"
#include "tests/integration/scenario.hpp"
#include "tests/support/forwarder.hpp"

namespace tidemark::test {
namespace {

using Link = Forwarder::State;

struct LinkedReplica : Scenario {
  ProxyOptions options(const std::string& yaml) const {
    return {.yaml = yaml, .replicas = {Server::replica1}, .through = {{Server::replica1, link.port()}}};
  }

  Forwarder link{cluster().port(Server::replica1)};
};

}  // namespace

TEST_CASE_FIXTURE(LinkedReplica, "a Replica that fails leaves service, costs no error, and returns by itself") {
  struct Fault {
    std::string name;
    std::function<void()> begin;
    std::function<void()> end;
  };
  const auto open_link = [&] { link.set(Link::open); };
  const std::array<Fault, 4> faults{{
      {"crashed", [] { cluster().kill(Server::replica1); }, [] { cluster().restart(Server::replica1); }},
      {"hung", [] { cluster().freeze(Server::replica1); }, [] { cluster().thaw(Server::replica1); }},
      {"cut off", [&] { link.set(Link::cut); }, open_link},
      {"black-holed", [&] { link.set(Link::black_hole); }, open_link},
  }};
  const Proxy proxy(options(reads("connection", long_limits)));
  Connection client = proxy.connect();
  long n = 0;
  for (const Fault& fault : faults) {
    INFO(fault.name);
    reach_replica(client, n);
    fault.begin();
    const Stopwatch since_fault;
    // The session's floor is met, so this read is sent to the failed Replica unless that is known to have failed.
    client.send(read_sql());
    proxy.wait_serving(Server::replica1, false);
    since_fault.report("a " + fault.name + " Replica left service");
    CHECK(client.await().number() == n);
    since_fault.report("the read that was sent to it was answered");
    client.run(increment);
    CHECK(read(client).n == ++n);

    fault.end();
    const Stopwatch since_repair;
    proxy.wait_serving(Server::replica1);
    since_repair.report("it returned");
  }
  reach_replica(client, n);
}

TEST_CASE_FIXTURE(Scenario, "a Replica that restarts behind where it was serves no one until it has caught up") {
  if (on_postgres()) {  // or the restart goes back to before the table
    cluster().admin().run("CHECKPOINT");
    cluster().wait_caught_up();
    cluster().admin(Server::replica1).run("CHECKPOINT");
  }
  cluster().delay(Server::replica1, 1h);
  cluster().backup(Server::replica1);
  cluster().delay(Server::replica1, 0s);
  const Proxy proxy({.yaml = reads("connection", long_limits), .replicas = {Server::replica1}});
  Connection client = proxy.connect();
  client.run(increment);
  reach_replica(client, 1);

  cluster().restore(Server::replica1);
  REQUIRE(shown_by(Server::replica1) == 0);
  const Labels replica{{"server", cluster().address(Server::replica1)}};
  wait_until("the proxy has met it again", [&] { return proxy.metric("tidemark_server_up", replica) == 1; });
  sleep_for(a_while);
  CHECK(proxy.metric("tidemark_replica_serving", replica) == 0);
  CHECK(read(client).n == 1);
  cluster().delay(Server::replica1, 0s);
  reach_replica(client, 1);
}

TEST_CASE_FIXTURE(LinkedReplica, "an address that leads to another server than the probed one serves no read") {
  cluster().pause(Server::replica2);
  source.run(increment);
  const Proxy proxy(options(reads("everyone", long_limits)));
  link.lead_to(cluster().port(Server::replica2));
  Connection client = proxy.connect();
  for (int round = 0; round < 10; ++round) CHECK(read(client).n == 1);
  CHECK(shown_by(Server::replica2) == 0);
  link.lead_to(cluster().port(Server::replica1));
  CHECK(reach_replica(client, 1) == Server::replica1);
}

TEST_CASE_FIXTURE(Scenario, "a cascading Replica serves, and not while it is cut off from the Source") {
  cluster().repoint(Server::replica2, Server::replica1);
  const Proxy proxy({.yaml = reads("everyone", "max_lag: 1s"), .replicas = {Server::replica2}});
  Connection client = proxy.connect();
  long n = 0;
  while (n < 5) {
    client.run(increment);
    CHECK(reach_replica(client, ++n) == Server::replica2);
  }

  cluster().detach(Server::replica1);
  client.run(increment);
  CHECK(read(client).n == n + 1);
  CHECK(shown_by(Server::replica2) == n);
  proxy.wait_serving(Server::replica2, false);
  cluster().repoint(Server::replica1, Server::source);
  CHECK(reach_replica(client, n + 1) == Server::replica2);
}

TEST_CASE_FIXTURE(Scenario, "a Replica that filters serves no read from then on" * only_on("mysql mariadb")) {
  const bool on_mysql = database() == Database::mysql;
  std::string filter = on_mysql ? "CHANGE REPLICATION FILTER REPLICATE_IGNORE_TABLE = (shop.counter)"
                                : "SET GLOBAL replicate_ignore_table = 'shop.counter'";
  std::string unfilter =
      on_mysql ? "CHANGE REPLICATION FILTER REPLICATE_IGNORE_TABLE = ()" : "SET GLOBAL replicate_ignore_table = ''";
  SUBCASE("by table") {}
  SUBCASE("by another database, or by domain") {
    filter =
        on_mysql ? "CHANGE REPLICATION FILTER REPLICATE_DO_DB = (other)" : "CHANGE MASTER TO IGNORE_DOMAIN_IDS = (0)";
    unfilter = on_mysql ? "CHANGE REPLICATION FILTER REPLICATE_DO_DB = ()" : "CHANGE MASTER TO IGNORE_DOMAIN_IDS = ()";
  }
  cluster().repoint(Server::replica1, Server::source);  // so that it is copied anew afterwards
  Connection replica = cluster().admin(Server::replica1);
  const auto change = [&](const std::string& sql) {
    replica.run("STOP REPLICA");
    replica.run(sql);
    replica.run("START REPLICA");
  };
  ProxyOptions options{.yaml = reads("everyone", "wait: 5s"), .replicas = {Server::replica1}};
  const Proxy running(options);
  Connection client = running.connect();
  reach_replica(client, 0);

  change(filter);
  client.run(increment);
  CHECK(read(client).n == 1);
  cluster().wait_caught_up();
  REQUIRE(shown_by(Server::replica1) == 0);
  options.wait_for_replicas = false;
  const Proxy started_later(options);
  for (const Proxy* proxy : {&running, &started_later})
    wait_until("the log names the filter", [&] { return contains(proxy->log(), "filters replication"); });

  change(unfilter);
  Connection later = started_later.connect();
  CHECK_FALSE(eventually([&] { return read(client).n != 1 || read(later).n != 1; }, 1500ms));
}

}  // namespace tidemark::test
