#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace tidemark::net {

using Clock = std::chrono::steady_clock;

// One thread's event loop. Everything made on a loop is used, and destroyed, on that loop's thread and before it.
class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();                            // from any thread
  void post(std::function<void()> task);  // from any thread

  // Runs a task after the events that are ready now, and before the loop sleeps. Work is batched this way.
  void defer(std::function<void()> task);

  // After a batch of only a few events, the loop lets more gather for the time that this returns. Being woken for each
  // costs more than serving it.
  void gather_events(std::function<Clock::duration()> time);

  // Calls `handler` on this loop for SIGINT and SIGTERM.
  void on_termination(std::function<void()> handler);
  // Likewise for SIGHUP. Call on_termination() first.
  void on_hangup(std::function<void()> handler);

  struct Impl;
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

// Never fires after cancel(), a later set() or its destruction. Its callback may destroy it.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> callback);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void set(Clock::time_point when);
  // As set(), unless it is due sooner already. That case costs no system call.
  void set_by(Clock::time_point when);
  void cancel();

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace tidemark::net
