#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"
#include "proxy/server/pool.hpp"

namespace tidemark {

Pooled::Pooled(Pool& pool, std::shared_ptr<Account> account, Role role, routing::RunId run)
    : pool_(pool),
      account_(std::move(account)),
      role_(role),
      run_(run),
      opened_(net::Clock::now()),
      link_(pool.worker_.make_link(pool.server_, account_->identity, *this)) {}

Account::Shelf& Pooled::shelf() { return account_->shelf(pool_.server_); }

void Pooled::on_logged_in() {
  if (role_ == Role::source) {
    link_->capture({}, [this](std::optional<Snapshot> snapshot) {
      if (!snapshot) return link_->fail(connection_error("could not read the settings of a new Source connection"));
      baseline_ = std::move(*snapshot);
    });
  }
  // Last, because it leaves MySQL's ROW_COUNT() as a login does.
  link_->introduce(role_, [this](QueryResult& result) {
    if (result.error) return link_->fail(*result.error);
    // One host name can lead to several servers, and a server can restart between two probes.
    if (result.at(0, 0) != pool_.worker_.monitor.instance(pool_.server_)) {
      // The Source's name has moved on. Those who wait choose again once it has been probed.
      if (role_ == Role::source) return pool_.worker_.monitor.reconnect(pool_.server_);
      link_->fail(connection_error(pool_.worker_.server_name(pool_.server_) +
                                   " leads to another server than the one that is probed"));
    }
  });
  link_->stream().flush();
}

void Pooled::on_lost(const SqlError& why) {
  if (gone_) return;
  Borrower* const holder = std::exchange(holder_, nullptr);
  if (!ready_) return pool_.could_not_open(*this, why);
  pool_.remove(*this);
  if (holder != nullptr) holder->on_held_lost(*this, why);
  pool_.serve_queue(net::Clock::now());
}

void Pooled::on_idle() {
  if (!ready_) return pool_.became_ready(*this);
  if (holder_ == nullptr) pool_.shelve(*this);
}

void Pooled::on_notification(std::string_view message) {
  if (holder_ != nullptr) holder_->on_notification(message);
}

void Pooled::apply(const std::shared_ptr<const Settings>& settings) {
  if (settings_ == settings) return;
  link_->apply(settings_.get(), settings);
  settings_ = settings;
  custom_defined_ |= settings->custom_defined;
}

void Pooled::hold(Borrower& holder) {
  holder_ = &holder;
  pool_.set_counted(*this, false);
}

void Pooled::release() {
  holder_ = nullptr;
  unpark();
  link_->when_drained = nullptr;
  if (gone_) return;
  if (link_->owed() == 0) return pool_.shelve(*this);
  if (doomed_) abandoned();
}

void Pooled::hand_on() {
  holder_ = nullptr;
  link_->when_drained = nullptr;
  pool_.shelve(*this);
}

void Pooled::park() {
  if (is_parked() || gone_) return;
  pool_.parked_.push_back(*this);
  since_ = net::Clock::now();
  // Not from inside its holder's own call.
  if (!takes_turns_ || !pool_.queue_.empty()) pool_.timer_.set_by(since_);
}

void Pooled::unpark() { unlink(); }

void Pooled::reclaim() {
  unpark();
  holder_->on_reclaimed();
}

void Pooled::leave_with(std::shared_ptr<const Settings> settings) {
  custom_defined_ |= settings->custom_defined;
  settings_ = std::move(settings);
}

Time Pooled::idle_until() const {
  if (role_ == Role::replica) return since_ + pool_.worker_.config().pool.idle_time;
  return (takes_turns_ ? since_ : opened_) + Pool::source_reuse_time;
}

void Pooled::stop_sharing() {
  if (shared_) std::erase(shelf().sharing, this);
}

void Pooled::doom() {
  doomed_ = true;
  stop_sharing();
}

void Pooled::abandoned() {
  if (gone_ || link_->has_client() || holder_ != nullptr) return;
  // A short read is over sooner than it could be cancelled. The pool comes back to one that is not.
  if (shared_ && !doomed_) return pool_.timer_.set_by(net::Clock::now());
  if (role_ == Role::replica) link_->cancel({});
  pool_.remove(*this);
  pool_.timer_.set_by(net::Clock::now());
}

void Pooled::blocked() {
  stop_sharing();
  pool_.set_counted(*this, false);
  link_->evict(true);
  shared_ = false;
}

}  // namespace tidemark
