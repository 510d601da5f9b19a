#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/error.hpp"

namespace tidemark {

// A login exchange with a client or a server: bytes in, bytes out, no I/O.
class Login {
 public:
  enum class Step : std::uint8_t {
    need_more,  // send `out`, and call again when more has arrived
    start_tls,  // send `out` in the clear, switch to TLS, and call again at once
    done,       // send `out`; the exchange holds what it learnt
    failed,     // send `out`, which tells a client why, and close
  };

  virtual ~Login() = default;

  // Removes from `in` what it has used, and appends to `out`. The first call may come with nothing in `in`.
  virtual Step advance(std::string_view& in, std::string& out) = 0;

  // Why it failed: the server's own error, or ours. Never holds a secret.
  const SqlError& error() const { return error_; }

 protected:
  SqlError error_;
};

// What one side of a connection does about TLS.
enum class TlsUse : std::uint8_t { never, if_possible, always };

}  // namespace tidemark
