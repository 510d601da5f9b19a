// A read that runs beside the probe that it needs, and whose reply counts only once that probe has confirmed it.
#include "proxy/client/dispatcher.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

using routing::Confirmation;

// A write that the probes have yet to see is sure to refute it.
bool Dispatcher::may_run_early(bool is_short) const {
  return is_short && !waited_ && !ran_early_ && !request_.defines && has_room_to_wait() &&
         worker_.last_write < worker_.cluster().history().probed_at();
}

void Dispatcher::run_early(std::uint64_t version) {
  ran_early_ = true;
  early_ = std::make_unique<Early>(Early{version});
  worker_.room.enter(*this, Time::max(), early_demand());
}

// While it runs. A confirmation is final, whatever the Source does afterwards.
void Dispatcher::follow_early(Time now) {
  if (!early_) return;
  const Confirmation confirmation = routing::confirm(worker_.cluster(), read_, route_.server, early_->version);
  if (confirmation == Confirmation::pending) return worker_.room.enter(*this, Time::max(), early_demand());
  if (confirmation == Confirmation::refuted) {
    // A short read is over sooner than it could be stopped.
    const bool turned_slow = relay_ != nullptr && now - sent_ > ShortReads::limit;
    return turned_slow ? relay_->evict() : worker_.room.enter(*this, now + ShortReads::limit);
  }
  early_.reset();
  worker_.metrics.read_waited({});
}

void Dispatcher::replied_early(const Reply& reply, std::string bytes) {
  const Time now = net::Clock::now();
  leave_relay(reply, now);
  *early_ = {early_->version, reply, std::move(bytes), now};
  confirm(now);
}

void Dispatcher::confirm(Time now) {
  const Confirmation confirmation = routing::confirm(worker_.cluster(), read_, route_.server, early_->version);
  const Time deadline = read_.arrived + worker_.config().reads.policy.deadline;
  if (confirmation == Confirmation::pending && now < deadline)
    return wait_for_server(Stage::confirming, deadline, early_demand());
  const std::unique_ptr<Early> early = std::move(early_);
  stop_waiting();
  if (confirmation == Confirmation::confirmed) {
    worker_.metrics.read_waited(now - early->replied);
    frontend_.pass_on(early->bytes);
    return take_reply(early->reply, early->replied);
  }
  worker_.metrics.read_retried();
  read_.arrived += early->replied - sent_;
  choose(now);
}

}  // namespace tidemark
