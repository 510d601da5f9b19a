#pragma once

#include <boost/intrusive/list.hpp>
#include <functional>

#include "proxy/net/loop.hpp"
#include "routing/choice.hpp"

namespace tidemark {

// Something that cannot go on until more is known about the servers or the catalog.
class Waiter : public boost::intrusive::list_base_hook<boost::intrusive::tag<Waiter>,
                                                       boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // It has left the room, and enters again if it still cannot go on.
  virtual void look_again() = 0;

 protected:
  ~Waiter() = default;
  void stop_waiting() { unlink(); }
};

// Gathers what the waiters need, so that they share each probe.
class WaitingRoom {
 public:
  WaitingRoom(net::Loop& loop, std::function<void()> on_demand)
      : on_demand_(std::move(on_demand)), timer_(loop, [this] { wake(); }) {}

  void enter(Waiter& waiter, routing::Time until, const routing::Demand& demand = {}) {
    waiter.unlink();
    waiters_.push_back(waiter);
    demand_.add(demand);
    timer_.set_by(until);
    on_demand_();
  }

  void wake() {
    List woken;
    woken.swap(waiters_);
    demand_ = {};
    while (!woken.empty()) {
      Waiter& waiter = woken.front();
      woken.pop_front();
      waiter.look_again();
    }
  }

  const routing::Demand& demand() const { return demand_; }

 private:
  using List = boost::intrusive::list<Waiter, boost::intrusive::base_hook<Waiter::list_base_hook>,
                                      boost::intrusive::constant_time_size<false>>;

  std::function<void()> on_demand_;
  net::Timer timer_;
  List waiters_;
  routing::Demand demand_;
};

}  // namespace tidemark
