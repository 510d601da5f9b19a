#include "proxy/net/loop.hpp"

#include <csignal>

#include "proxy/net/loop_impl.hpp"

namespace tidemark::net {

Loop::Impl::Impl() { await_poller(); }

Loop::Impl::~Impl() { poller_set.release(); }  // the poller closes it

void Loop::Impl::await_poller() {
  poller_set.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](const boost::system::error_code& error) {
    if (error) return;
    poller.take_turn();
    await_poller();
  });
}

void Loop::Impl::await_signal() {
  signals->async_wait([this](const boost::system::error_code& error, int signal) {
    if (error) return;
    await_signal();
    signal == SIGHUP ? hangup_handler() : termination_handler();
  });
}

Loop::Loop() : impl_(std::make_unique<Impl>()) {}

Loop::~Loop() = default;

void Loop::run() {
  impl_->io.restart();
  impl_->io.run();
}

void Loop::stop() {
  post([this] {
    impl_->poller.end_turn();
    impl_->io.stop();
  });
}

void Loop::post(std::function<void()> task) { impl_->poller.post(std::move(task)); }

void Loop::defer(std::function<void()> task) { impl_->poller.defer(std::move(task)); }

void Loop::gather_events(std::function<Clock::duration()> time) { impl_->poller.gather_events(std::move(time)); }

void Loop::on_termination(std::function<void()> handler) {
  impl_->termination_handler = std::move(handler);
  if (impl_->signals) return;
  impl_->signals.emplace(impl_->io, SIGINT, SIGTERM);
  impl_->await_signal();
}

void Loop::on_hangup(std::function<void()> handler) {
  impl_->hangup_handler = std::move(handler);
  impl_->signals->add(SIGHUP);
}

Poller& poller_of(Loop& loop) { return loop.impl().poller; }

struct Timer::Impl final : Poller::Alarm, std::enable_shared_from_this<Impl> {
  Impl(Loop& loop, std::function<void()> function) : poller(poller_of(loop)), callback(std::move(function)) {}

  void on_due() override {
    const auto alive = shared_from_this();
    callback();
  }

  Poller& poller;
  std::function<void()> callback;
};

Timer::Timer(Loop& loop, std::function<void()> callback) : impl_(std::make_shared<Impl>(loop, std::move(callback))) {}

Timer::~Timer() { cancel(); }

void Timer::set(Clock::time_point when) { impl_->poller.schedule(*impl_, when); }

void Timer::set_by(Clock::time_point when) { impl_->poller.schedule_by(*impl_, when); }

void Timer::cancel() { impl_->poller.cancel(*impl_); }

}  // namespace tidemark::net
