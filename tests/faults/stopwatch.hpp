#pragma once

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <chrono>
#include <string_view>

namespace tidemark::test {

class Stopwatch {
 public:
  // Prints the time so far. The bound only tells a reaction from a time-out, since the machine may be loaded.
  void report(std::string_view what) const {
    constexpr double most_seconds = 20;
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    fmt::print("measured {:5.2f} s: {}\n", seconds, what);
    CHECK_MESSAGE(seconds < most_seconds, what);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tidemark::test
