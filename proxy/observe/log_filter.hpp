#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tidemark::log {

inline constexpr std::size_t max_message_size = 2000;

// The text cut to max_message_size, with whatever could end a line or steer a terminal written as \xNN.
std::string one_line(std::string_view text);

// Lets a message through `burst` times in a `window`, and counts the rest.
class RepeatLimiter {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::size_t burst = 3;
  static constexpr std::chrono::seconds window{10};
  static constexpr std::size_t max_remembered = 1024;

  // Nothing if the message is to be dropped; otherwise how many copies were dropped since it last passed.
  std::optional<std::size_t> admit(const std::string& message, Time now);

 private:
  struct Repeats {
    Time since;
    std::size_t count = 0;
  };
  std::unordered_map<std::string, Repeats> seen_;
};

}  // namespace tidemark::log
