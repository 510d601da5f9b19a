#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "proxy/net/address.hpp"
#include "proxy/net/loop.hpp"
#include "proxy/net/stream.hpp"

namespace tidemark::net {

// Accepts connections on a Unix socket, or on every address of a host name.
class Listener {
 public:
  // Binds, or throws std::runtime_error with the address and the cause. `on_accept` must not destroy the Listener.
  Listener(Loop& loop, const Address& address, std::function<void(Accepted)> on_accept);
  ~Listener();

  // As given, but with the port that the system chose in place of 0.
  const Address& address() const { return address_; }

 private:
  class Socket;

  Address address_;
  std::function<void(Accepted)> on_accept_;
  std::vector<std::unique_ptr<Socket>> sockets_;
};

}  // namespace tidemark::net
