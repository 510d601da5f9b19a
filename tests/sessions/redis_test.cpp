#include <csignal>

#include "tests/integration/scenario.hpp"
#include "tests/support/redis_server.hpp"
#include "tests/support/settings.hpp"

namespace tidemark::test {
namespace {

std::string as(const std::string& name, const std::string& sql) { return tagged(sql, "session", name); }

// Two proxies that share a Redis, in which alice and bob have floors that the Replicas show.
struct SharedNames : Scenario {
  explicit SharedNames(const std::string& read_keys = long_limits)
      : first(reads("everyone", read_keys) + redis.yaml()), second(reads("everyone", read_keys) + redis.yaml()) {
    wait_for_redis();
    for (const char* name : {"alice", "bob"}) {
      for (Connection* client : {&here, &there}) {
        wait_until("a name reads on a Replica",
                   [&] { return Reading(client->run(as(name, read_sql()))).on_replica(); });
      }
    }
  }

  void wait_for_redis() const {
    RedisServer::wait_used_by(first);
    RedisServer::wait_used_by(second);
  }

  void wait_for_outage() const {
    for (const Proxy* proxy : {&first, &second}) {
      wait_until("the proxy has lost Redis", [&] { return contains(proxy->log(), "names count as everyone"); });
    }
  }

  RedisServer redis;
  Proxy first;
  Proxy second;
  Connection here = first.connect();
  Connection there = second.connect();
};

struct ShortDeadline : SharedNames {
  ShortDeadline() : SharedNames("deadline: 2s, max_lag: 60s") {}
};

}  // namespace

TEST_CASE_FIXTURE(SharedNames, "redis: a name's write is seen through another proxy, and other names do not wait") {
  const Way way = each_way();
  cluster().pause_replicas();
  REQUIRE(run_with(here, way, "session", "alice", increment).ok());
  CHECK(run_with(there, way, "session", "alice", read_sql()).number() == 1);
  const Reading other(run_with(there, way, "session", "bob", read_sql()));
  CHECK(other.on_replica());
  CHECK(other.n == 0);
}

TEST_CASE_FIXTURE(SharedNames, "redis: what a name read is covered too") {
  cluster().pause_replicas();
  source.run(increment);
  CHECK(there.number(as("alice", read_sql())) == 0);
  CHECK(here.number(as("alice", source_read_sql())) == 1);
  CHECK(there.number(as("alice", read_sql())) == 1);
}

TEST_CASE_FIXTURE(SharedNames, "redis: forgetting never lowers a floor") {
  REQUIRE(redis.command("SAVE") == "OK\n");
  cluster().pause_replicas();
  here.run(as("alice", increment));
  SUBCASE("flushed") { REQUIRE(redis.command("FLUSHALL") == "OK\n"); }
  SUBCASE("flushed, then written by a statement that knows nothing of the old floor") {
    REQUIRE(redis.command("FLUSHALL") == "OK\n");
    CHECK(there.number(as("alice", tagged(read_sql(), "read", "stale"))) == 0);
  }
  SUBCASE("restarted from an old snapshot") {
    redis.crash();
    wait_for_outage();
    redis.start();
    REQUIRE(redis.command("DBSIZE") == "2\n");
    wait_for_redis();
  }
  CHECK(there.number(as("alice", read_sql())) == 1);
  CHECK(shown_by(Server::replica1) == 0);
}

TEST_CASE_FIXTURE(SharedNames, "redis: while it is away, a reply is held until the Replicas show the statement") {
  SUBCASE("stopped") { redis.crash(); }
  SUBCASE("hung") { redis.signal(SIGSTOP); }
  here.run(as("alice", increment));
  for (const Server replica : replicas) CHECK(shown_by(replica) == 1);
  CHECK(there.number(as("alice", read_sql())) == 1);

  cluster().pause(Server::replica2);
  here.send(as("alice", increment));
  wait_until("the write has committed", [] { return shown_by(Server::replica1) == 2; });
  CHECK_FALSE(here.answered(a_while));
  cluster().resume(Server::replica2);
  CHECK(here.await().affected == 1);
  CHECK(first.metric("tidemark_session_store_failures_total") > 0);
}

TEST_CASE_FIXTURE(ShortDeadline, "redis: if the Replicas are stalled too, the connection is closed") {
  redis.crash();
  cluster().pause_replicas();
  const Result result = here.query(as("alice", increment));
  INFO(result);
  CHECK_FALSE(result.ok());
  CHECK_FALSE(result.sqlstate().starts_with("TM"));
  CHECK_FALSE(here.query("SELECT 1").ok());
  CHECK(shown_by(Server::source) == 1);
  CHECK(read(there).n == 1);
}

TEST_CASE_FIXTURE(Scenario, "redis: with a wrong password names count as everyone, and the log says why") {
  const RedisServer redis;
  const Proxy proxy(reads("everyone", long_limits) + redis.yaml("not-the-password"));
  wait_until("the log names the cause", [&] { return contains(proxy.log(), "WRONGPASS"); });
  Connection client = proxy.connect();
  for (long n = 1; n <= 20; ++n) {
    source.run(increment);
    CHECK(client.number(as("alice", read_sql())) == n);
  }
  CHECK_FALSE(contains(proxy.log(), "not-the-password"));
  CHECK(redis.command("DBSIZE") == "0\n");
}

}  // namespace tidemark::test
