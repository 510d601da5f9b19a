#pragma once

#include <cstdint>
#include <string>

namespace tidemark::net {

// A host and port, or the path of a Unix socket.
struct Address {
  std::string host;  // a path starts with '/'
  std::uint16_t port = 0;

  bool is_unix() const { return host.starts_with('/'); }
  std::string text() const;  // db1:5432, [::1]:5432 or the path
  bool is_literal() const {
    return is_unix() || host.contains(':') || host.find_first_not_of("0123456789.") == std::string::npos;
  }
  bool operator==(const Address&) const = default;
};

}  // namespace tidemark::net
