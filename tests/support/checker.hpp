#pragma once

#include <string>

#include "tests/support/process.hpp"

namespace tidemark::test {

// How `tidemark verify --json` ended.
struct Verdict {
  Exit exit;

  double operator[](const std::string& field) const;
  // Fails the test on any violation, or if nothing was written.
  void check_clean() const;
};

// TIDEMARK_TEST_OPERATIONS, which turns the short form of a check into a soak. Empty in the short form.
std::string soak_operations();

// Runs `tidemark verify` for a few seconds, or as a soak, and calls `disturb` again and again meanwhile.
Verdict verify(Command arguments, const std::function<void()>& disturb = {});

// Pauses one Replica of cluster(), then both, for longer than a read waits, and resumes them. They take turns.
void stall_replicas();

}  // namespace tidemark::test
