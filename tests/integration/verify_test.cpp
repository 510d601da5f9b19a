// The whole promise, judged by `tidemark verify`. TIDEMARK_TEST_OPERATIONS turns the short form into a soak.
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

constexpr auto longest_soak = 15min;

std::string soak_operations() { return environment("TIDEMARK_TEST_OPERATIONS"); }

struct Verdict {
  Exit exit;

  double operator[](const std::string& field) const {
    const std::string key = fmt::format("\n  \"{}\":", field);
    const std::size_t at = exit.out.find(key);
    REQUIRE_MESSAGE(at != std::string::npos, exit.out, exit.err);
    return std::stod(exit.out.substr(at + key.size()));
  }
};

// Each in turn, and then both, for longer than a read waits.
void stall_replicas_while(Process& checker) {
  for (Server first = Server::replica1; checker.running(); first = other_than(first)) {
    cluster().pause(first);
    sleep_for(a_while);
    cluster().pause(other_than(first));
    sleep_for(a_while / 2);
    cluster().resume_replicas();
    sleep_for(a_while / 2);
  }
}

enum class Replicas : std::uint8_t { healthy, stalling };

Verdict verify(Command arguments, Replicas state) {
  const std::string operations = soak_operations();
  arguments.insert(arguments.begin(), {tidemark_binary(), "verify", "--json"});
  arguments.insert(arguments.end(), {"--operations", operations.empty() ? "0" : operations});
  if (operations.empty()) arguments.insert(arguments.end(), {"--duration", "4s"});
  Process checker(arguments);
  if (state == Replicas::stalling) stall_replicas_while(checker);
  Verdict verdict{checker.wait(longest_soak)};
  if (!operations.empty()) MESSAGE(verdict.exit.out);
  return verdict;
}

// Returns the share of reads that ran on Replicas.
double verify_two_proxies(const std::string& keys, Replicas state, const Command& more = {}) {
  const std::string scope = each_scope();
  const Proxy first(reads(scope, keys));
  const Proxy second(reads(scope, keys));
  Command arguments{first.login().url(), second.login().url(), "--session", scope == "everyone" ? "none" : scope};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const Verdict verdict = verify(arguments, state);
  INFO(verdict.exit.out, verdict.exit.err);
  CHECK(verdict.exit.code == 0);
  CHECK(verdict["missed_own_writes"] == 0);
  CHECK(verdict["reads_that_went_back"] == 0);
  CHECK(verdict["errors"] == 0);
  CHECK(verdict["writes"] > 0);
  return verdict["replica_share"];
}

}  // namespace

TEST_SUITE("verify") {
  TEST_CASE_FIXTURE(HealOnExit, "verify: no violation through two proxies while the Replicas stall in turn") {
    CHECK(verify_two_proxies("", Replicas::stalling) > 0);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: nor with prepared statements") {
    CHECK(verify_two_proxies("", Replicas::stalling, {"--prepared"}) > 0);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: healthy Replicas serve nine reads in ten") {
    // The short form shares the machine with other tests, which can starve a Replica for longer than the default wait.
    CHECK(verify_two_proxies(soak_operations().empty() ? "wait: 2s" : "", Replicas::healthy) >= 0.9);
  }

  TEST_CASE_FIXTURE(HealOnExit, "verify: round-robin splitting shows both kinds of violation") {
    const Verdict verdict = verify({"--write-url", cluster().login().url(), "--seed", "1",
                                    cluster().login(Server::replica1).url(), cluster().login(Server::replica2).url()},
                                   Replicas::stalling);
    INFO(verdict.exit.out, verdict.exit.err);
    CHECK(verdict.exit.code == 1);
    CHECK(verdict["missed_own_writes"] > 0);
    CHECK(verdict["reads_that_went_back"] > 0);
  }
}

}  // namespace tidemark::test
