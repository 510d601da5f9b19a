// Tokens and names, judged by `tidemark verify` through two proxies, with a random connection for each request.
#include "tests/integration/scenario.hpp"
#include "tests/support/checker.hpp"
#include "tests/support/redis_server.hpp"

namespace tidemark::test {
namespace {

void check_two_proxies(const std::string& yaml, Command arguments, const std::function<void()>& disturb) {
  const Proxy first(yaml);
  const Proxy second(yaml);
  arguments.insert(arguments.end(), {first.login().url(), second.login().url()});
  const Verdict verdict = verify(arguments, disturb);
  INFO(verdict.exit.out, verdict.exit.err);
  verdict.check_clean();
  CHECK(verdict["errors"] == 0);
  CHECK(verdict["replica_share"] > 0);
}

}  // namespace

TEST_SUITE("verify") {
  TEST_CASE_FIXTURE(HealOnExit, "verify: tokens, while the Replicas stall") {
    check_two_proxies("", {"--session", "token"}, stall_replicas);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: tokens as bound parameters") {
    check_two_proxies("", {"--session", "token", "--by-set", "--prepared"}, stall_replicas);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: names in Redis, while the Replicas stall and Redis stops and forgets") {
    RedisServer redis;
    check_two_proxies(redis.yaml(), {"--session", "name"}, [&] {
      redis.command("SAVE");
      stall_replicas();
      redis.command("FLUSHALL");
      stall_replicas();
      redis.crash();
      stall_replicas();
      redis.start();
      stall_replicas();
    });
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: names in the memory of two proxies do show violations") {
    const Proxy first("sessions: {store: memory}");
    const Proxy second("sessions: {store: memory}");
    const Verdict verdict = verify({"--session", "name", first.login().url(), second.login().url()}, stall_replicas);
    CHECK(verdict["missed_own_writes"] > 0);
  }
}

}  // namespace tidemark::test
