#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <csignal>

#include "tests/support/cluster.hpp"
#include "tests/support/process.hpp"

int main(int argc, char** argv) {
  using namespace tidemark::test;
  constexpr int skipped = 77;  // ctest's SKIP_RETURN_CODE

  doctest::Context context(argc, argv);
  if (environment("TIDEMARK_TEST_DATABASE") == "mysql" && environment("CI") != "true" && !is_installed("mysql")) {
    fmt::print("SKIPPED: MySQL is NOT tested. Set TIDEMARK_MYSQLD, or install micromamba and run ./dev test.\n");
    return skipped;
  }
  std::signal(SIGPIPE, SIG_IGN);
  return context.run();
}
