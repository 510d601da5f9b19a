#include "tests/support/checker.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <utility>

#include "tests/support/cluster.hpp"

namespace tidemark::test {

double Verdict::operator[](const std::string& field) const {
  const std::string key = fmt::format("\n  \"{}\":", field);
  const std::size_t at = exit.out.find(key);
  REQUIRE_MESSAGE(at != std::string::npos, exit.out, exit.err);
  return std::stod(exit.out.substr(at + key.size()));
}

void Verdict::check_clean() const {
  INFO(exit.out, exit.err);
  CHECK(exit.code == 0);
  CHECK((*this)["missed_own_writes"] == 0);
  CHECK((*this)["reads_that_went_back"] == 0);
  CHECK((*this)["writes"] > 0);
}

std::string soak_operations() { return environment("TIDEMARK_TEST_OPERATIONS"); }

Verdict verify(Command arguments, const std::function<void()>& disturb) {
  constexpr auto longest_soak = 15min;
  const std::string operations = soak_operations();
  arguments.insert(arguments.begin(), {tidemark_binary(), "verify", "--json"});
  arguments.insert(arguments.end(), {"--operations", operations.empty() ? "0" : operations});
  if (operations.empty()) arguments.insert(arguments.end(), {"--duration", "4s"});
  Process checker(arguments);
  while (disturb && checker.running()) disturb();
  Verdict verdict{checker.wait(longest_soak)};
  if (!operations.empty()) MESSAGE(verdict.exit.out);
  return verdict;
}

void stall_replicas() {
  static std::array order = replicas;
  cluster().pause(order[0]);
  sleep_for(300ms);
  cluster().pause(order[1]);
  sleep_for(150ms);
  cluster().resume_replicas();
  sleep_for(150ms);
  std::swap(order[0], order[1]);
}

}  // namespace tidemark::test
