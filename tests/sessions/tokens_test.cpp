#include <regex>

#include "routing/token.hpp"
#include "tests/integration/scenario.hpp"
#include "tests/support/settings.hpp"

namespace tidemark::test {
namespace {

Reading read_with(Connection& client, const std::string& token, Way way = Way::set) {
  return Reading(run_with(client, way, "token", token, read_sql()));
}

// A token that every Replica of the proxy shows, so that it holds no one back.
std::string old_token(const Proxy& proxy) {
  Connection client = proxy.connect();
  client.run(other_write);
  std::string token = take_token(client);
  cluster().wait_caught_up();
  wait_until("a Replica shows the token", [&] {
    Connection reader = proxy.connect();
    return read_with(reader, token).on_replica();
  });
  return token;
}

// A well-formed token like `token`, with each span of its positions changed.
std::string altered(const std::string& token, const std::function<void(routing::Span&)>& change) {
  const std::optional<routing::Floor> original = routing::decode_token(token, {});
  REQUIRE(original);
  routing::Floor floor;
  for (const routing::Mark& mark : original->marks()) {
    std::vector<routing::Span> spans(mark.position.spans().begin(), mark.position.spans().end());
    for (routing::Span& span : spans) change(span);
    floor.raise({mark.run, mark.time, routing::Position(std::move(spans))});
  }
  return routing::encode_token(floor);
}

}  // namespace

TEST_CASE_FIXTURE(Scenario, "tokens: a write is seen through another proxy, and holds no one else back") {
  const Way way = each_way();
  const Proxy first(reads("everyone", long_limits));
  const Proxy second(reads("everyone", long_limits));
  const std::string before = old_token(second);
  cluster().pause_replicas();

  Connection writer = first.connect();
  REQUIRE(run_with(writer, way, "token", before, increment).ok());
  const std::string after = take_token(writer);
  Connection reader = second.connect();
  CHECK(read_with(reader, after, way).n == 1);
  Connection bystander = second.connect();
  const Reading stale = read_with(bystander, before, way);
  CHECK(stale.on_replica());
  CHECK(stale.n == 0);

  cluster().resume_replicas();
  wait_until("the token's reads return to a Replica", [&] {
    const Reading reading = read_with(reader, after, way);
    REQUIRE(reading.n == 1);
    return reading.on_replica();
  });
}

TEST_CASE_FIXTURE(Scenario, "tokens: what was read is covered too") {
  const Proxy first({.yaml = reads("everyone", replicas_only), .replicas = {Server::replica1}});
  const Proxy second({.yaml = reads("everyone", long_limits), .replicas = {Server::replica2}});
  const std::string before = old_token(second);
  cluster().pause(Server::replica2);
  source.run(increment);
  cluster().wait_caught_up(Server::replica1);

  Connection reader = first.connect();
  REQUIRE(read_with(reader, before).n == 1);
  Connection next = second.connect();
  CHECK(read_with(next, take_token(reader)).n == 1);
  Connection bystander = second.connect();
  CHECK(read_with(bystander, before).n == 0);
}

TEST_CASE_FIXTURE(Scenario, "tokens: a reader stays on its lagging Replica, from proxy to proxy") {
  const Proxy first(reads("everyone", replicas_only));
  const Proxy second(reads("everyone", replicas_only));
  std::array clients{first.connect(), second.connect()};
  const std::string before = old_token(first);
  const Server home = read_with(clients[0], before).server;
  std::string token = take_token(clients[0]);
  cluster().pause_replicas();
  for (std::size_t request = 1; request <= 20; ++request) {
    source.run(increment);
    Connection& client = clients.at(request % 2);
    const Reading reading = read_with(client, token);
    REQUIRE(reading.server == home);
    CHECK(reading.n == 0);
    token = take_token(client);
  }
}

TEST_CASE_FIXTURE(Scenario, "tokens: they stay under 200 bytes, and need no escaping") {
  const Proxy proxy(reads("everyone", "wait: 2s"));
  Connection client = proxy.connect();
  std::string token = take_token(client);
  const std::regex safe(R"(tm1\.[A-Za-z0-9_-]+)");
  for (int request = 0; request < 60; ++request) {
    const std::array statements{std::string(increment), read_sql(), source_read_sql(), read_sql()};
    REQUIRE(run_with(client, Way::set, "token", token, statements.at(static_cast<std::size_t>(request % 4))).ok());
    source.run(other_write);
    token = take_token(client);
    INFO(token);
    CHECK(token.size() < 200);
    CHECK(std::regex_match(token, safe));
  }
}

TEST_CASE_FIXTURE(Scenario, "tokens: a bad one gets TM003 without a wait, and affects no other session") {
  const Way way = each_way();
  const Proxy proxy(reads("everyone", replicas_only));
  const std::string good = old_token(proxy);
  std::string corrupt = good;
  corrupt[6] = corrupt[6] == 'A' ? 'B' : 'A';
  const std::map<std::string, std::string> bad{
      {"no token at all", "hello"},
      {"cut short", good.substr(0, good.size() - 3)},
      {"corrupt", corrupt},
      {"of a later version", "tm2" + good.substr(3)},
      {"huge", "tm1." + std::string(1 << 20, 'A')},
      {"foreign", altered(good, [](routing::Span& span) { span.origin ^= 0x5a5a5a5a00000000; })},
      {"from the future", altered(good, [](routing::Span& span) { span.last += 1'000'000'000; })}};

  Connection client = proxy.connect();
  Connection bystander = proxy.connect();
  for (const auto& entry : bad) {
    INFO(entry.first);
    const auto start = std::chrono::steady_clock::now();
    check_error(run_with(client, way, "token", entry.second, read_sql()), "TM003", 50003);
    CHECK(std::chrono::steady_clock::now() - start < 15s);  // half of reads.wait
    CHECK(read(client).on_replica());
    CHECK(read_with(bystander, take_token(client)).on_replica());
    CHECK(read_with(bystander, good).on_replica());
  }
  check_error(run_with(client, way, "token", "hello", increment), "TM003", 50003);
  CHECK(shown_by(Server::source) == 0);
}

TEST_CASE_FIXTURE(Scenario, "tokens: once it is cleared, the connection counts as everyone") {
  const Proxy proxy(reads("everyone", long_limits));
  const std::string before = old_token(proxy);
  cluster().pause_replicas();
  source.run(increment);
  Connection client = proxy.connect();
  CHECK(read_with(client, before).n == 0);
  CHECK(read_with(client, "").n == 1);
}

}  // namespace tidemark::test
