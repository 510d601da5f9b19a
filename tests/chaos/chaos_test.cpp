// Without TIDEMARK_CHAOS_MINUTES, each kind of fault happens once. TIDEMARK_CHAOS_SEED fixes the faults and their
// order.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "tests/chaos/ledger.hpp"
#include "tests/chaos/stage.hpp"
#include "tests/support/checker.hpp"

namespace tidemark::test {
namespace {

using Checkers = std::map<std::string, Process>;  // by kind of session

void start_checker(Checkers& checkers, const std::string& session, const std::string& seed, const Command& more) {
  Command command{
      tidemark_binary(), "verify", "--json",        "--session", session,   "--seed", seed, "--operations", "0",
      "--users",         "4",      "--connections", "4",         "--think", "30ms"};
  command.insert(command.end(), more.begin(), more.end());
  checkers.try_emplace(session, command);
}

// A checker that finds a fault while it sets up gives up, so the faults wait until each has written.
void wait_started(const Checkers& checkers) {
  Connection source = cluster().connect();
  wait_until("every checker writes", [&] {
    const Result tables =
        source.run("SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'tidemark_verify_%'");
    return tables.rows.size() == checkers.size() && std::ranges::all_of(tables.rows, [&](auto& row) {
             return source.number("SELECT count(*) FROM " + row[0] + " WHERE counter > 0") > 0;
           });
  });
}

void judge(const std::string& session, Process& checker) {
  constexpr double hang_milliseconds = 25'000;
  checker.signal(SIGTERM);
  const Verdict verdict{checker.wait()};
  INFO(session);
  verdict.check_clean();
  CHECK(verdict["slowest_read_ms"] < hang_milliseconds);
  fmt::print("session {}: {} reads (the slowest {:.0f} ms), {} writes, {} errors, {} violations\n", session,
             verdict["reads"], verdict["slowest_read_ms"], verdict["writes"], verdict["errors"],
             verdict["missed_own_writes"] + verdict["reads_that_went_back"]);
}

// The checker cannot tell, because it counts every server that ever took a write as the Source.
void check_replicas_served(const Proxy& proxy) {
  const long on_replicas = proxy.statements({{"role", "replica"}});
  const long diverted = proxy.statements({{"reason", "lag"}}) + proxy.statements({{"reason", "no_replica"}});
  fmt::print("reads: {} on Replicas, {} sent to the Source for want of one\n", on_replicas, diverted);
  CHECK(on_replicas > 0);
}

void check_flat(const std::vector<long>& resident_kib) {
  constexpr long most_growth_kib = 8 << 10;
  const auto third = static_cast<std::ptrdiff_t>(resident_kib.size() / 3);
  const long early = *std::max_element(resident_kib.begin(), resident_kib.begin() + third);
  const long late = *std::max_element(resident_kib.end() - third, resident_kib.end());
  fmt::print("memory: {} KiB in the first third, {} KiB in the last\n", early, late);
  CHECK(late - early < most_growth_kib);
}

}  // namespace

TEST_CASE("the promise holds while servers, links and proxies fail") {
  const std::string seed = environment("TIDEMARK_CHAOS_SEED", "1");
  const std::chrono::minutes length(std::stol(environment("TIDEMARK_CHAOS_MINUTES", "0")));
  fmt::print("chaos on {}, with --seed {}\n", environment("TIDEMARK_TEST_DATABASE"), seed);
  Stage stage(static_cast<unsigned>(std::stoul(seed)));
  Ledger ledger(cluster().connect(), {stage.steady.login(), stage.restarted.login(), stage.by_connection.login()});
  Checkers checkers;
  const std::string first = stage.steady.login().url();
  const std::string second = stage.restarted.login().url();
  start_checker(checkers, "none", seed, {first, second, "--prepared"});
  start_checker(checkers, "token", seed, {first, second});
  start_checker(checkers, "name", seed, {first, second, "--by-set"});
  start_checker(checkers, "connection", seed, {stage.by_connection.login().url()});
  wait_started(checkers);

  std::map<const Proxy*, std::vector<long>> memory{{&stage.steady, {}}, {&stage.by_connection, {}}};
  const auto told_of_loss = [&] {
    const Labels lost{{"sqlstate", "TM002"}};
    return stage.steady.metric("tidemark_errors_total", lost) +
           stage.by_connection.metric("tidemark_errors_total", lost);
  };
  double excused = 0;
  const auto end = std::chrono::steady_clock::now() + length;
  while (!stage.ran_every_kind() || std::chrono::steady_clock::now() < end) {
    const auto began = std::chrono::steady_clock::now();
    const bool source_crashed = stage.run_fault();
    const auto repaired = std::chrono::steady_clock::now();
    ledger.wait_for_progress();
    const auto writing = std::chrono::steady_clock::now();
    stage.wait_recovered();
    // This tells an outage that the servers made from one that a proxy made.
    fmt::print("  repaired after {} ms, and writes flowed {} ms later\n", (repaired - began) / 1ms,
               (writing - repaired) / 1ms);
    // No commit is lost. But a crash takes PostgreSQL's unflushed log, which nobody can tell from a lost commit, and
    // the sessions that held a position in it have yet to come back.
    if (source_crashed && on_postgres()) {
      sleep_for(500ms);
      excused = told_of_loss();
    }
    CHECK(told_of_loss() == excused);
    for (auto& [proxy, samples] : memory) samples.push_back(proxy->resident_kib());
  }

  for (auto& [session, checker] : checkers) judge(session, checker);
  fmt::print("told of a loss just after a crash of the Source: {}\n", excused);
  ledger.audit(cluster().connect(cluster().source()));
  for (const auto& entry : memory) {
    check_flat(entry.second);
    check_replicas_served(*entry.first);
    CHECK(entry.first->metric("tidemark_errors_total", {{"sqlstate", "TM003"}}) == 0);
  }
}

}  // namespace tidemark::test
