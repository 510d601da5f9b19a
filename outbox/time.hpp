#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace tidemark::outbox {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// The Source drops the lock of a relay that has been silent for this long, and the relay stops sending by then.
inline constexpr std::chrono::seconds lease = 3s;
// How often a relay asks who the Source is, and whether the lock is free.
inline constexpr std::chrono::milliseconds standby_interval = 250ms;

// False if a stop cut it short.
inline bool pause(const std::stop_token& stop, Clock::duration time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tidemark::outbox
