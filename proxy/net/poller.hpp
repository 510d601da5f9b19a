#pragma once

#include <sys/epoll.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_set>
#include <vector>

#include "proxy/net/descriptor.hpp"
#include "proxy/net/loop.hpp"

namespace tidemark::net {

// The data path's part of a Loop: a level-triggered epoll set, with timers and tasks. Asio watches the set, and gives
// it a turn whenever something in it is ready.
//
// Asio's own sockets would cost a second recv for each message, to see EAGAIN, and cannot tell where a batch of events
// ends, which is when writers that share a connection are best flushed.
class Poller {
 public:
  // How long Asio's own work (HTTP, name look-ups, signals) may have to wait.
  static constexpr std::chrono::milliseconds turn_length{5};
  static constexpr std::size_t max_read_size = std::size_t{256} << 10;

  class Watcher {
   public:
    virtual void on_ready(std::uint32_t events) = 0;

   protected:
    ~Watcher() = default;

   private:
    friend class Poller;
    std::uint32_t watched_ = 0;
  };

  class Flusher {
   public:
    virtual void on_flush_due() = 0;

   protected:
    ~Flusher() = default;
  };

  class Alarm {
   public:
    virtual void on_due() = 0;

   protected:
    ~Alarm() = default;

   private:
    friend class Poller;
    using Schedule = std::multimap<Clock::time_point, Alarm*>;
    Schedule::iterator entry_;
    Schedule::node_type spare_entry_;  // so that setting it again allocates nothing
    bool scheduled_ = false;
  };

  Poller();  // throws std::system_error
  ~Poller();

  int descriptor() const { return epoll_.get(); }
  void take_turn();
  void end_turn() { turn_over_ = true; }
  void gather_events(std::function<Clock::duration()> time) { gathering_time_ = std::move(time); }

  // Sets the events of interest; with none, the watcher hears nothing more. False, with errno, if the kernel refuses.
  bool watch(int descriptor, Watcher& watcher, std::uint32_t events);

  void schedule(Alarm& alarm, Clock::time_point when);
  void schedule_by(Alarm& alarm, Clock::time_point when);
  void cancel(Alarm& alarm);

  void post(std::function<void()> task);  // from any thread
  void defer(std::function<void()> task);
  void flush_soon(std::shared_ptr<Flusher> flusher);  // after the deferred tasks, which may write more

  // Owns what outlives its owner, at most until the loop ends.
  void keep(std::shared_ptr<void> orphan) { orphans_.insert(std::move(orphan)); }
  void drop(const std::shared_ptr<void>& orphan) { orphans_.erase(orphan); }

  // Shared by all reads, so that a connection needs no room for more than it was sent.
  std::span<char> scratch() { return {scratch_.get(), max_read_size}; }

 private:
  static constexpr std::size_t max_batch_size = 256;
  static constexpr std::size_t small_batch = 3;
  static constexpr int max_deferred_rounds = 8;  // so that tasks that defer tasks cannot starve the sockets

  std::size_t dispatch_batch(int timeout_ms);  // returns its size
  void run_posted();
  void run_deferred();
  void ring_alarms();
  void arm_clock();
  void wake();
  bool has_deferred() const { return !deferred_.empty() || !flushers_.empty(); }

  Descriptor epoll_;
  Descriptor clock_;
  Descriptor wake_up_;
  std::unique_ptr<char[]> scratch_;
  std::array<epoll_event, max_batch_size> events_{};
  std::span<epoll_event> undispatched_;

  std::function<Clock::duration()> gathering_time_;
  bool in_turn_ = false;
  bool turn_over_ = false;
  Clock::time_point turn_end_ = Clock::time_point::max();
  Clock::time_point clock_armed_for_ = Clock::time_point::max();
  Alarm::Schedule schedule_;

  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
  std::vector<std::function<void()>> deferred_;
  std::vector<std::function<void()>> running_;
  std::vector<std::shared_ptr<Flusher>> flushers_;
  std::unordered_set<std::shared_ptr<void>> orphans_;
};

Poller& poller_of(Loop& loop);

}  // namespace tidemark::net
