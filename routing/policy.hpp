#pragma once

#include <chrono>
#include <cstdint>

namespace tidemark::routing {

// Times are given to routing/, never read by it.
using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

enum class OnTimeout : std::uint8_t { redirect, fail };

// What a read does when no Replica shows its floor.
struct Policy {
  Duration wait = std::chrono::milliseconds(50);
  OnTimeout on_timeout = OnTimeout::redirect;
  Duration rejoin = std::chrono::milliseconds(500);
  Duration deadline = std::chrono::seconds(10);
  Duration max_lag = std::chrono::seconds(10);
};

}  // namespace tidemark::routing
