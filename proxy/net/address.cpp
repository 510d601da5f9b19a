#include "proxy/net/address.hpp"

namespace tidemark::net {

std::string Address::text() const {
  if (is_unix()) return host;
  const bool is_ipv6 = host.contains(':');
  return (is_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

}  // namespace tidemark::net
