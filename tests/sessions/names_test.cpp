// Names in memory and without a store, the read setting, and tags.
#include <algorithm>

#include "tests/integration/scenario.hpp"
#include "tests/support/settings.hpp"

namespace tidemark::test {
namespace {

std::string in_memory(const std::string& read_keys, const std::string& more = "") {
  return reads("everyone", read_keys) + fmt::format("sessions: {{store: memory, {}}}\n", more);
}

Reading read_as(Connection& client, const std::string& name, Way way = Way::comment) {
  return Reading(run_with(client, way, "session", name, read_sql()));
}

void write_as(Connection& client, const std::string& name, Way way = Way::comment) {
  REQUIRE(run_with(client, way, "session", name, increment).affected == 1);
}

// The first read of a table waits for the catalog, and may run on the Source.
void warm_up(Connection& client) { reach_replica(client, 0); }

}  // namespace

TEST_CASE_FIXTURE(Scenario, "names: every connection and thread sees a name's write, and other names do not wait") {
  const Way way = each_way();
  const Proxy proxy(in_memory(long_limits) + "threads: 2");
  std::vector<Connection> clients;
  while (clients.size() < 8) warm_up(clients.emplace_back(proxy.connect()));
  cluster().pause_replicas();
  write_as(clients[0], "alice", way);
  for (Connection& client : clients) {
    CHECK(read_as(client, "alice", way).n == 1);
    const Reading other = read_as(client, "bob", way);
    CHECK(other.on_replica());
    CHECK(other.n == 0);
  }
  cluster().resume_replicas();
  wait_until("the name's reads return to a Replica", [&] { return read_as(clients[1], "alice", way).on_replica(); });
}

TEST_CASE_FIXTURE(Scenario, "names: a name never reads older data than it has read") {
  const Proxy proxy(in_memory(long_limits));
  Connection first = proxy.connect();
  Connection second = proxy.connect();
  warm_up(first);
  cluster().pause_replicas();
  source.run(increment);
  CHECK(read_as(second, "alice").n == 0);
  CHECK(first.number(read_sql() + " /*tidemark_read='source',tidemark_session='alice'*/") == 1);
  CHECK(read_as(second, "alice").n == 1);
}

TEST_CASE_FIXTURE(Scenario, "names: eviction never lowers a floor") {
  const Proxy proxy(in_memory(long_limits, "max_names: 4"));
  Connection client = proxy.connect();
  warm_up(client);
  cluster().pause_replicas();
  write_as(client, "alice");
  CHECK(read_as(client, "first").n == 0);
  for (int other = 0; other < 20; ++other) read_as(client, fmt::format("u{}", other));
  // A new name cannot be told from the evicted one, which shows that it was evicted.
  CHECK(read_as(client, "last").n == 1);
  CHECK(read_as(client, "alice").n == 1);
}

TEST_CASE_FIXTURE(Scenario, "names: a name belongs to its database user") {
  Login other = create_user("reporter", "secret");
  const Proxy proxy(in_memory(long_limits) + "users: [{name: reporter, password: secret}]");
  other.port = proxy.port();
  Connection app = proxy.connect();
  Connection reporter(other);
  warm_up(app);
  warm_up(reporter);
  cluster().pause_replicas();
  write_as(app, "alice");
  CHECK(read_as(reporter, "alice").n == 0);
  CHECK(read_as(app, "alice").n == 1);
}

TEST_CASE_FIXTURE(Scenario, "names: a new name starts on the Replica that its hash picks") {
  const Proxy first(in_memory(replicas_only));
  const Proxy second(in_memory(replicas_only));
  Connection here = first.connect();
  Connection there = second.connect();
  warm_up(here);
  warm_up(there);
  std::array<Server, 40> homes{};
  for (std::size_t user = 0; user < homes.size(); ++user) homes[user] = read_as(here, fmt::format("u{}", user)).server;
  for (std::size_t user = homes.size(); user-- > 0;) {
    CHECK(read_as(there, fmt::format("u{}", user)).server == homes[user]);
  }
  for (const Server replica : replicas) CHECK(std::count(homes.begin(), homes.end(), replica) >= 8);
}

TEST_CASE_FIXTURE(Scenario, "names: without a store a name counts as everyone") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  warm_up(client);
  cluster().pause_replicas();
  source.run(increment);
  CHECK(read_as(client, "alice").n == 1);
  CHECK(shown_by(Server::replica1) == 0);
}

TEST_CASE_FIXTURE(Scenario, "tidemark.read: source forces the Source, and stale gives up the floor") {
  const Way way = each_way();
  const Proxy proxy(reads("everyone", long_limits));
  Connection client = proxy.connect();
  const auto read_under = [&](const std::string& mode) {
    return Reading(run_with(client, way, "read", mode, read_sql()));
  };
  warm_up(client);
  CHECK(read_under("source").server == Server::source);
  CHECK(client.route().reason == "forced");

  cluster().pause_replicas();
  CHECK(run_with(client, way, "read", "stale", increment).affected == 1);
  CHECK(read_under("stale").n == 0);
  CHECK(client.route().reason == "stale_allowed");
  CHECK(read_under("").n == 1);
  CHECK_FALSE(run_with(client, way, "read", "sideways", read_sql()).ok());
}

TEST_CASE_FIXTURE(Scenario, "tags: they work beside others, and do not multiply prepared statements on the servers") {
  if (on_postgres()) {
    source.run(
        "CREATE OR REPLACE FUNCTION prepared_here() RETURNS bigint LANGUAGE sql STABLE "
        "AS 'SELECT count(*) FROM pg_prepared_statements'");
    cluster().wait_caught_up();
  }
  const Proxy proxy(
      {.yaml = in_memory(long_limits) + "pool: {replica_connections: 1}\nrouting: {replica_functions: [prepared_here]}",
       .replicas = {Server::replica1}});
  Connection client = proxy.connect();
  warm_up(client);
  const auto prepared_on = [&](Server server) {
    if (!on_postgres()) return cluster().admin(server).run("SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'").number(1);
    const Result result = client.run(tagged("SELECT prepared_here(), inet_server_port() FROM counter LIMIT 1", "read",
                                            server == Server::source ? "source" : "stale"));
    REQUIRE(result.number(1) == cluster().port(server));
    return result.number();
  };
  const auto tags = [](int user) {
    return fmt::format("/*action='show',tidemark_session='u%20{}',traceparent='00-ab-01'*/", user);
  };

  cluster().pause_replicas();
  constexpr int users = 50;
  for (int user = 0; user < users; ++user) {
    CHECK(Reading(client.execute(read_sql() + " " + tags(user))).on_replica());
    CHECK(client.execute(tags(user) + " " + increment).affected == 1);
    CHECK(read_as(client, fmt::format("u {}", user), Way::set).n == user + 1);
    set(client, "session", "");
  }
  CHECK(prepared_on(Server::replica1) <= 5);
  CHECK(prepared_on(Server::source) <= 5);
}

}  // namespace tidemark::test
