#include "proxy/net/poller.hpp"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

namespace tidemark::net {
namespace {

int or_throw(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot make an event loop");
  return result;
}

}  // namespace

Poller::Poller()
    : epoll_(or_throw(::epoll_create1(EPOLL_CLOEXEC))),
      clock_(or_throw(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC))),
      wake_up_(or_throw(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC))),
      scratch_(std::make_unique_for_overwrite<char[]>(max_read_size)) {
  // Edge-triggered, so that neither has to be read.
  for (Descriptor* own : {&clock_, &wake_up_}) {
    epoll_event event{EPOLLIN | EPOLLET, {own}};
    or_throw(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, own->get(), &event));
  }
}

// A task that never ran may own a connection, whose end adds to these lists.
Poller::~Poller() {
  while (!posted_.empty() || has_deferred() || !orphans_.empty()) {
    const auto dropped = std::tuple(std::exchange(posted_, {}), std::exchange(deferred_, {}),
                                    std::exchange(flushers_, {}), std::exchange(orphans_, {}));
  }
}

void Poller::take_turn() {
  in_turn_ = true;
  turn_over_ = false;
  turn_end_ = Clock::now() + turn_length;
  while (!turn_over_) {
    arm_clock();
    const std::size_t events = dispatch_batch(has_deferred() ? 0 : -1);
    const Clock::duration pause = events <= small_batch && gathering_time_ ? gathering_time_() : Clock::duration{};
    run_deferred();
    if (!has_deferred()) std::this_thread::sleep_for(pause);
  }
  in_turn_ = false;
  turn_end_ = Clock::time_point::max();
  arm_clock();
  if (has_deferred()) wake();
}

std::size_t Poller::dispatch_batch(int timeout_ms) {
  const int count = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), timeout_ms);
  undispatched_ = std::span(events_).first(static_cast<std::size_t>(std::max(count, 0)));
  const std::size_t size = undispatched_.size();
  bool clock_rang = false;
  while (!undispatched_.empty()) {
    const epoll_event event = undispatched_.front();
    undispatched_ = undispatched_.subspan(1);
    if (event.data.ptr == &clock_) {
      clock_rang = true;
    } else if (event.data.ptr == &wake_up_) {
      run_posted();
    } else if (event.data.ptr != nullptr) {
      static_cast<Watcher*>(event.data.ptr)->on_ready(event.events);
    }
  }
  // Last, so that an answer that has arrived beats its time-out.
  if (clock_rang) ring_alarms();
  return size;
}

bool Poller::watch(int descriptor, Watcher& watcher, std::uint32_t events) {
  if (events == watcher.watched_) return true;
  int operation = watcher.watched_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (events == 0) {
    operation = EPOLL_CTL_DEL;
    for (epoll_event& event : undispatched_) {
      if (event.data.ptr == &watcher) event.data.ptr = nullptr;
    }
  }
  epoll_event event{events, {&watcher}};
  if (::epoll_ctl(epoll_.get(), operation, descriptor, &event) != 0) return false;
  watcher.watched_ = events;
  return true;
}

void Poller::schedule(Alarm& alarm, Clock::time_point when) {
  cancel(alarm);
  if (alarm.spare_entry_) {
    alarm.spare_entry_.key() = when;
    alarm.entry_ = schedule_.insert(std::move(alarm.spare_entry_));
  } else {
    alarm.entry_ = schedule_.emplace(when, &alarm);
  }
  alarm.scheduled_ = true;
  if (!in_turn_) arm_clock();
}

void Poller::schedule_by(Alarm& alarm, Clock::time_point when) {
  if (!alarm.scheduled_ || when < alarm.entry_->first) schedule(alarm, when);
}

void Poller::cancel(Alarm& alarm) {
  if (std::exchange(alarm.scheduled_, false)) alarm.spare_entry_ = schedule_.extract(alarm.entry_);
}

void Poller::ring_alarms() {
  clock_armed_for_ = Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  if (now >= turn_end_) end_turn();
  // Counted, because an alarm may set itself for a time that has passed.
  for (std::size_t left = schedule_.size(); left > 0 && !schedule_.empty() && schedule_.begin()->first <= now; --left) {
    Alarm& alarm = *schedule_.begin()->second;
    cancel(alarm);
    alarm.on_due();
  }
}

// The clock only ever moves to an earlier time. Ringing for nothing is cheaper than following every change.
void Poller::arm_clock() {
  const Clock::time_point when = schedule_.empty() ? turn_end_ : std::min(turn_end_, schedule_.begin()->first);
  if (when >= clock_armed_for_) return;
  clock_armed_for_ = when;
  const auto since_epoch = std::max(when.time_since_epoch(), Clock::duration{1});  // zero would disarm it
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_epoch);
  const itimerspec setting{{}, {seconds.count(), std::chrono::nanoseconds(since_epoch - seconds).count()}};
  ::timerfd_settime(clock_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

void Poller::wake() { ::eventfd_write(wake_up_.get(), 1); }

void Poller::post(std::function<void()> task) {
  const std::lock_guard lock(posted_mutex_);
  if (posted_.empty()) wake();
  posted_.push_back(std::move(task));
}

void Poller::defer(std::function<void()> task) {
  if (!in_turn_ && !has_deferred()) wake();
  deferred_.push_back(std::move(task));
}

void Poller::flush_soon(std::shared_ptr<Flusher> flusher) {
  if (!in_turn_ && !has_deferred()) wake();
  flushers_.push_back(std::move(flusher));
}

void Poller::run_posted() {
  {
    const std::lock_guard lock(posted_mutex_);
    running_.swap(posted_);
  }
  for (const auto& task : running_) task();
  running_.clear();
}

void Poller::run_deferred() {
  for (int round = 0; round < max_deferred_rounds && !deferred_.empty(); ++round) {
    running_.swap(deferred_);
    for (const auto& task : running_) task();
    running_.clear();
  }
  for (const auto& flusher : flushers_) flusher->on_flush_due();  // calls no handler, so the list cannot grow
  flushers_.clear();
}

}  // namespace tidemark::net
