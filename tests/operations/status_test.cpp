#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/proxy.hpp"

namespace tidemark::test {
namespace {

std::string status_of(const Proxy& proxy) {
  return output_of({tidemark_binary(), "status", "--config", proxy.config_path()});
}

void read_and_lock(const Proxy& proxy) {
  Connection client = proxy.connect();
  client.run("CREATE TABLE IF NOT EXISTS notes (body text)");
  for (int count = 0; count < 3; ++count) {
    client.run("SELECT body FROM notes");
    client.run(fmt::format("SELECT body FROM notes WHERE body = 'private{}' FOR UPDATE", count));
  }
}

TEST_CASE_FIXTURE(HealOnExit, "status: servers, the share of reads, and what stays on the Source, with no literal") {
  const Proxy proxy("reads: {wait: 30s, deadline: 40s, max_lag: 60s}");
  read_and_lock(proxy);
  cluster().kill(Server::replica2);
  proxy.wait_serving(Server::replica2, false);
  std::string text;
  CHECK(eventually([&] { return contains(text = status_of(proxy), cluster().address(Server::replica2) + "  down"); }));
  INFO(text);
  CHECK(contains(text, "% of reads ran on Replicas (3 there"));
  CHECK(contains(text, cluster().address(Server::source) + "  source"));
  CHECK(contains(text, cluster().address(Server::replica1) + "  replica  yes"));
  CHECK(contains(text, "body = ? FOR UPDATE"));
  CHECK(contains(text, "lock: it takes or releases a lock"));
  CHECK_FALSE(contains(text, "private"));
  const std::string json =
      output_of({tidemark_binary(), "status", "--json", "--http", std::to_string(proxy.http_port())});
  CHECK(contains(json, "\"on_replicas\": 3"));
}

TEST_CASE("status: with reads.offload false, what would move") {
  const Proxy proxy(ProxyOptions{.yaml = "reads.offload: false", .wait_for_replicas = false});
  read_and_lock(proxy);
  const std::string text = status_of(proxy);
  CHECK_MESSAGE(contains(text, "3 reads could have run on Replicas"), text);
}

TEST_CASE("status: an address where no proxy answers is named") {
  const Exit exit = run({tidemark_binary(), "status", "--http", std::to_string(cluster().spare_port())});
  CHECK(exit.code == 1);
  CHECK_MESSAGE(contains(exit.err, "is the proxy running"), exit.err);
}

}  // namespace
}  // namespace tidemark::test
