// The whole promise, judged by `tidemark verify`. TIDEMARK_TEST_OPERATIONS turns the short form into a soak.
#include "tests/integration/scenario.hpp"
#include "tests/support/checker.hpp"

namespace tidemark::test {
namespace {

// Returns the share of reads that ran on Replicas.
double verify_two_proxies(const std::string& keys, const std::function<void()>& disturb, const Command& more = {}) {
  const std::string scope = each_scope();
  const Proxy first(reads(scope, keys));
  const Proxy second(reads(scope, keys));
  Command arguments{first.login().url(), second.login().url(), "--session", scope == "everyone" ? "none" : scope};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const Verdict verdict = verify(arguments, disturb);
  INFO(verdict.exit.out, verdict.exit.err);
  verdict.check_clean();
  CHECK(verdict["errors"] == 0);
  return verdict["replica_share"];
}

}  // namespace

TEST_SUITE("verify") {
  TEST_CASE_FIXTURE(HealOnExit, "verify: no violation through two proxies while the Replicas stall in turn") {
    CHECK(verify_two_proxies("", stall_replicas) > 0);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: nor with prepared statements") {
    CHECK(verify_two_proxies("", stall_replicas, {"--prepared"}) > 0);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: healthy Replicas serve nine reads in ten") {
    // The short form shares the machine with other tests, which can starve a Replica for longer than the default wait.
    CHECK(verify_two_proxies(soak_operations().empty() ? "wait: 2s" : "", {}) >= 0.9);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: round-robin splitting shows both kinds of violation") {
    const Verdict verdict = verify({"--write-url", cluster().login().url(), "--seed", "1",
                                    cluster().login(Server::replica1).url(), cluster().login(Server::replica2).url()},
                                   stall_replicas);
    INFO(verdict.exit.out, verdict.exit.err);
    CHECK(verdict.exit.code == 1);
    CHECK(verdict["missed_own_writes"] > 0);
    CHECK(verdict["reads_that_went_back"] > 0);
  }
}

}  // namespace tidemark::test
