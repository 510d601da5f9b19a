#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "proxy/net/address.hpp"
#include "proxy/net/descriptor.hpp"
#include "proxy/net/endpoint.hpp"
#include "proxy/net/loop.hpp"
#include "proxy/net/poller.hpp"

namespace tidemark::net {

// Looks a name up and tries its addresses in order. Destroying it gives up.
class Connector final : public Poller::Watcher, public std::enable_shared_from_this<Connector> {
 public:
  // For an address that stays silent while others remain. The last has as long as the owner waits.
  static constexpr std::chrono::seconds attempt_limit{2};

  // Gets a connected socket, or why there is none. It is called once, from the loop, and may destroy the Connector.
  using Done = std::function<void(Descriptor socket, const std::string& error)>;

  Connector(Loop& loop, Done done);
  ~Connector();

  void start(const Address& address);

 private:
  void on_ready(std::uint32_t events) override;
  void try_next();
  void give_up_attempt(int error_number);
  void stop_waiting();
  void finish();

  Loop& loop_;
  Done done_;
  Timer timer_;
  Resolution resolution_;
  std::size_t next_ = 0;
  Descriptor socket_;
};

}  // namespace tidemark::net
