#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "proxy/net/address.hpp"
#include "proxy/net/descriptor.hpp"
#include "proxy/net/loop.hpp"

namespace tidemark::net {

// An address as the kernel takes it.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage); }
  int family() const { return storage.ss_family; }
  Address ip_address() const;

  // Non-blocking, and for TCP with TCP_NODELAY and keep-alive, which accepted sockets inherit. Sets errno on failure.
  Descriptor open_socket() const;
};

struct Resolution {
  std::vector<Endpoint> endpoints;
  std::string error;  // if there are none
};

Resolution resolve_blocking(Loop& loop, const Address& address);
// Calls `done` later, from the loop.
void resolve(Loop& loop, const Address& address, std::function<void(Resolution)> done);

}  // namespace tidemark::net
