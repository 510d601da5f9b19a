// The Source fails, and someone promotes a Replica.
#include <csignal>

#include "tests/faults/stopwatch.hpp"
#include "tests/integration/scenario.hpp"
#include "tests/support/forwarder.hpp"
#include "tests/support/settings.hpp"

namespace tidemark::test {
namespace {

using Link = Forwarder::State;

void wait_source(const Proxy& proxy, Server server, bool is_source = true) {
  wait_until("the proxy's view of the Source has changed", [&] {
    return (proxy.metric("tidemark_server_is_source", {{"server", cluster().address(server)}}) == 1) == is_source;
  });
}

struct LinkedSource : Scenario {
  Forwarder link{cluster().port(Server::source)};
  ProxyOptions options{.yaml = reads("everyone", long_limits),
                       .replicas = {Server::replica2},
                       .through = {{Server::source, link.port()}}};
};

}  // namespace

TEST_CASE_FIXTURE(Scenario, "failover: writes reach the promoted Replica, and clients without state stay") {
  const Proxy proxy(reads("everyone", long_limits));
  Connection idle = proxy.connect();
  Connection waiting = proxy.connect();
  Connection with_state = proxy.connect();
  Connection in_transaction = proxy.connect();
  idle.run(increment);
  const std::string token = take_token(idle);
  with_state.run("CREATE TEMPORARY TABLE scratch (n int)");
  in_transaction.run("BEGIN");
  in_transaction.run(other_write);
  cluster().wait_caught_up();
  // If it got further than the one that is promoted, it could not follow that one.
  cluster().detach(Server::replica2);
  cluster().wait_caught_up(Server::replica1);

  std::string how;
  SUBCASE("the Source crashed") {
    how = "crashed";
    cluster().kill(Server::source);
    wait_source(proxy, Server::source, false);
    waiting.send(increment);
    CHECK_FALSE(waiting.answered(a_while));
    cluster().promote(Server::replica1);
  }
  SUBCASE("the Source hangs") {
    how = "hung";
    cluster().freeze(Server::source);
    cluster().promote(Server::replica1);
    waiting.send(increment);
  }
  const Stopwatch since_promotion;
  const Result write = waiting.await();
  INFO(write);
  CHECK(write.affected == 1);
  since_promotion.report("writes flowed after the promotion; the Source had " + how);

  CHECK(idle.query(increment).affected == 1);
  CHECK(shown_by(Server::replica1) == 3);
  CHECK_FALSE(with_state.query("SELECT count(*) FROM scratch").ok());
  CHECK_FALSE(with_state.query("SELECT 1").ok());
  CHECK_FALSE(in_transaction.query("COMMIT").ok());
  CHECK(read(idle).n == 3);
  CHECK(shown_by(Server::replica2) == 1);

  cluster().kill(Server::source);
  cluster().repoint(Server::replica2, Server::replica1);
  wait_until("the other Replica serves", [&] { return read(idle).server == Server::replica2; });
  Connection newcomer = proxy.connect();
  CHECK(run_with(newcomer, Way::set, "token", token, read_sql()).number() >= 1);
}

TEST_CASE_FIXTURE(Scenario, "failover: after a switch without loss every session goes on, and the old Source serves") {
  const Proxy proxy(reads("connection", long_limits));
  Connection client = proxy.connect();
  long n = 0;
  reach_replica(client, n);
  for (const Server next : {Server::replica1, Server::source}) {
    const Server old = cluster().source();
    client.run(increment);
    const std::string token = take_token(client);
    cluster().switch_over(next);
    const Stopwatch since_switch;
    wait_source(proxy, next);
    CHECK(read(client).n == ++n);
    client.run(increment);
    since_switch.report("writes flowed after a planned switch");
    Connection other = proxy.connect();
    CHECK(run_with(other, Way::set, "token", token, read_sql()).number() >= n);
    CHECK(read(client).n == ++n);
    proxy.wait_serving(old);
    proxy.wait_serving(Server::replica2);
  }
}

TEST_CASE_FIXTURE(Scenario, "no loss is reported for a token from a Source that crashed and kept everything") {
  const Proxy proxy(reads("everyone", long_limits));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  set(client, "token", take_token(client));  // or the next token is everyone's, and names no server
  client.run(source_read_sql());
  cluster().kill(Server::source);
  wait_source(proxy, Server::source, false);
  std::string token = take_token(client);
  cluster().restart(Server::source);
  wait_source(proxy, Server::source);
  for (int request = 0; request < 3; ++request) {
    proxy.connect().run(increment);
    Connection next = proxy.connect();
    REQUIRE(set(next, "token", token).sqlstate() == "");
    token = take_token(next);
  }
}

// The two cases leave the same position and the same recovered log, so the second gets the error of the first.
TEST_CASE_FIXTURE(Scenario, "a crash that takes a token's unflushed log is told as a loss" * only_on("postgres")) {
  std::string unflushed;
  SUBCASE("an asynchronous commit") { unflushed = std::string("SET synchronous_commit = off; ") + increment; }
  SUBCASE("a write that was rolled back") { unflushed = std::string("BEGIN; ") + increment + "; ROLLBACK"; }
  const Proxy proxy(reads("everyone", long_limits));
  Connection client = proxy.connect();
  const Result flushers = cluster().admin().run(
      "SELECT pid FROM pg_stat_activity WHERE backend_type IN ('walwriter', 'background writer', 'checkpointer')");
  const auto signal_flushers = [&](int signal) {
    for (const auto& row : flushers.rows) kill(std::stoi(row[0]), signal);
  };
  signal_flushers(SIGSTOP);
  client.run(unflushed);
  const std::string token = take_token(client);
  signal_flushers(SIGKILL);  // PostgreSQL then ends its other processes, and recovers
  wait_until("the Source has crashed", [&] { return !source.query("SELECT 1").ok(); });
  wait_until("it has recovered", [] {
    return run({cluster().setting("BIN") + "/pg_isready", "-h", "127.0.0.1", "-p",
                std::to_string(cluster().port(Server::source))})
               .code == 0;
  });
  REQUIRE(shown_by(Server::source) == 0);
  const auto probes = [&] {
    return proxy.metric("tidemark_probes_total", {{"server", cluster().address(Server::source)}});
  };
  wait_until("the proxy has probed it", [&, before = probes()] { return probes() > before + 1; });
  Connection next = proxy.connect();
  CHECK(run_with(next, Way::set, "token", token, read_sql()).sqlstate() == "TM002");
  CHECK(next.number(read_sql()) == 0);
}

TEST_CASE_FIXTURE(Scenario, "no loss is reported for a token from an old Source that served as a Replica") {
  const Proxy proxy(ProxyOptions{.yaml = reads("everyone", replicas_only), .replicas = {Server::replica1}});
  cluster().switch_over(Server::replica1);
  proxy.wait_serving(Server::source);
  Connection client = proxy.connect();
  set(client, "token", take_token(client));
  client.run(increment);
  REQUIRE(read(client).server == Server::source);
  cluster().connect(Server::replica1).run(other_write);
  REQUIRE(read(client).server == Server::source);
  const std::string token = take_token(client);
  cluster().kill(Server::source);
  proxy.wait_serving(Server::source, false);
  Connection next = proxy.connect();
  CHECK(run_with(next, Way::set, "token", token, source_read_sql()).number() == 1);
}

TEST_CASE_FIXTURE(LinkedSource, "failover: the new Source is found behind the old one's name") {
  options.source_host = "localhost";
  const Proxy proxy(options);
  Connection client = proxy.connect();
  client.run(increment);
  reach_replica(client, 1);
  // The old one stays up, so only a new connection shows that the name has moved.
  cluster().wait_caught_up();
  cluster().demote(Server::source);
  cluster().promote(Server::replica1);
  wait_until("the proxy has no Source", [&] { return proxy.metric("tidemark_server_is_source") == 0; });
  client.send(increment);
  CHECK_FALSE(client.answered(a_while));
  link.lead_to(cluster().port(Server::replica1));
  const Stopwatch since_change;
  CHECK(client.await().affected == 1);
  since_change.report("writes flowed after the name moved");
  cluster().repoint(Server::replica2, Server::replica1);
  wait_until("the other Replica serves", [&] {
    const Reading reading = read(client);
    REQUIRE(reading.n == 2);
    return reading.server == Server::replica2;
  });
}

TEST_CASE_FIXTURE(LinkedSource, "a write whose outcome is unknown is not sent again, nor reported as failed") {
  const Proxy proxy(options);
  Connection client = proxy.connect();
  std::string last = increment;
  client.run(other_write);
  SUBCASE("by itself") {}
  SUBCASE("at COMMIT") {
    client.run("BEGIN");
    client.run(increment);
    last = "COMMIT";
  }
  link.set(Link::holds_replies);
  client.send(last);
  wait_until("the write has committed", [] { return shown_by(Server::source) == 1; });
  link.set(Link::cut);
  sleep_for(a_while);
  link.set(Link::open);
  const Result result = client.await();
  INFO(result);
  CHECK(result.lost_connection());
  CHECK(proxy.connect().number(source_read_sql()) == 1);
}

TEST_CASE_FIXTURE(Scenario, "failover: with two writable servers, no write goes to either") {
  const Proxy proxy(reads("everyone", "deadline: 2s"));
  std::array clients{proxy.connect(), proxy.connect()};
  clients[1].run(other_write);  // so this one holds a connection to the old Source
  cluster().promote(Server::replica1);
  wait_source(proxy, Server::source, false);
  for (Connection& client : clients) client.send(increment);
  for (Connection& client : clients) {
    const Result result = client.await();
    check_error(result, "TM001", 50001);
    CHECK(contains(result.error->message, "several servers are writable"));
  }
  CHECK(shown_by(Server::source) == 0);
  CHECK(shown_by(Server::replica1) == 0);

  cluster().kill(Server::source);
  wait_source(proxy, Server::replica1);
  CHECK(clients[0].query(increment).affected == 1);
  CHECK(shown_by(Server::replica1) == 1);
}

TEST_CASE_FIXTURE(Scenario, "failover: a floor with lost writes gets TM002 once, and the old Source has diverged") {
  const std::string yaml = reads("connection", long_limits) + "sessions: {store: memory}";
  const Proxy proxy(yaml);
  Connection by_connection = proxy.connect();
  Connection by_name = proxy.connect();
  Connection unharmed = proxy.connect();
  reach_replica(unharmed, 0);
  unharmed.run(other_write);
  const std::string kept_token = take_token(unharmed);
  cluster().wait_caught_up();
  for (const Server replica : replicas) cluster().detach(replica);
  by_connection.run(increment);
  by_name.run(tagged(increment, "session", "alice"));
  const std::string lost_token = take_token(by_connection);

  cluster().kill(Server::source);
  cluster().promote(Server::replica1);
  cluster().repoint(Server::replica2, Server::replica1);
  // The new Source passes the lost writes' LSN or sequence number.
  Connection promoted = cluster().connect(Server::replica1);
  for (int write = 0; write < 500; ++write) promoted.run(other_write);
  wait_source(proxy, Server::replica1);
  proxy.wait_serving(Server::replica2);

  const auto check_told_once = [](const std::string& kind, Connection& client, const Result& first,
                                  const std::string& sql) {
    INFO(kind, ": ", first);
    CHECK(first.sqlstate() == "TM002");
    CHECK(client.number(sql) == 0);
  };
  check_told_once("connection", by_connection, by_connection.query(read_sql()), read_sql());
  const std::string named_read = tagged(read_sql(), "session", "alice");
  check_told_once("name", by_name, by_name.query(named_read), named_read);
  const Proxy started_later(ProxyOptions{.yaml = yaml, .wait_for_replicas = false});
  for (const Proxy* each : {&proxy, &started_later}) {
    Connection client = each->connect();
    check_told_once(each == &proxy ? "token" : "token, at a proxy that started later", client,
                    run_with(client, Way::set, "token", lost_token, read_sql()), read_sql());
    CHECK(run_with(client, Way::set, "token", kept_token, read_sql()).ok());
  }
  CHECK(unharmed.query(read_sql()).ok());

  // It comes back read-only with the lost writes, and follows the new Source as far as it can.
  cluster().demote(Server::source);
  cluster().repoint(Server::source, Server::replica1);
  REQUIRE(shown_by(Server::source) == 2);
  cluster().kill(Server::replica2);
  CHECK_FALSE(eventually([&] { return proxy.connect().number(read_sql()) != 0; }, 3s));
  CHECK(proxy.metric("tidemark_replica_serving", {{"server", cluster().address(Server::source)}}) == 0);
}

TEST_CASE_FIXTURE(Scenario, "while the Source is down, sessions whose floor a Replica shows go on reading") {
  const Proxy proxy(reads("everyone", "deadline: 2s, max_lag: 60s") + "sessions: {store: memory}");
  Connection client = proxy.connect();
  client.run(tagged(increment, "session", "alice"));
  const std::array sessions{tagged(read_sql(), "session", "alice"), tagged(read_sql(), "token", take_token(client))};
  for (const std::string& sql : sessions) {
    wait_until("a Replica shows the floor", [&] { return Reading(client.run(sql)).on_replica(); });
  }
  cluster().kill(Server::source);
  wait_source(proxy, Server::source, false);

  // These two waits also outlast what the proxy remembers of the catalog.
  check_error(client.query(read_sql()), "TM001", 50001);
  check_error(client.query(increment), "TM001", 50001);
  Connection newcomer = proxy.connect();
  for (const std::string& sql : sessions) {
    CHECK(client.number(sql) == 1);
    CHECK(newcomer.number(sql) == 1);
  }

  cluster().restart(Server::source);
  wait_source(proxy, Server::source);
  CHECK(client.query(increment).affected == 1);
  reach_replica(client, 2);
}

}  // namespace tidemark::test
