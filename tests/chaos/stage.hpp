#pragma once

#include <array>
#include <functional>
#include <random>

#include "tests/support/forwarder.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/redis_server.hpp"

namespace tidemark::test {

// cluster() behind links that can break, with a Redis and three proxies, and the faults that can befall them.
// No fault makes the database lose a commit, so whatever a client misses is the proxies' doing.
class Stage {
 public:
  struct Fault {
    std::string name;
    std::function<void()> begin;
    std::function<void()> end;
  };

  explicit Stage(unsigned seed);

  // Runs the next fault of the servers or links. Half of the time a proxy or Redis fails meanwhile.
  bool run_fault();  // true if it crashed the Source
  bool ran_every_kind() const { return rounds_ >= kinds; }
  // Until every proxy uses every Replica again.
  void wait_recovered() const;

 private:
  static constexpr std::size_t kinds = 9;

  ProxyOptions options(const std::string& yaml) const;
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Forwarder& link(Server server) { return links_.at(static_cast<std::size_t>(server)); }
  std::array<Fault, kinds> server_faults();
  Fault other_fault();

  std::mt19937 random_;
  std::array<std::size_t, kinds> order_{};
  std::size_t rounds_ = 0;
  std::array<Forwarder, 3> links_;
  RedisServer redis_;

 public:
  Proxy steady;         // never restarted, so that its memory tells
  Proxy restarted;      // shares sessions with `steady`
  Proxy by_connection;  // never restarted either
};

}  // namespace tidemark::test
