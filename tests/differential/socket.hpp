#pragma once

#include <chrono>
#include <string>
#include <string_view>

struct ssl_st;

namespace tidemark::differential {

// Thrown by a read when the peer has closed the connection.
struct Closed {};

// A blocking connection. A read or write that makes no progress for `silence_limit` throws.
class Socket {
 public:
  static constexpr std::chrono::seconds silence_limit{30};

  // To the Unix socket at `path` if there is one, or else to `port` on 127.0.0.1.
  Socket(int port, const std::string& path);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // Verifies the peer against `ca_file`. `identity_file`, if given, holds our certificate and key. Throws Closed if the
  // handshake fails.
  void start_tls(const std::string& ca_file, const std::string& identity_file);

  // A peer that has gone is noticed by the next read, after what it had still sent.
  void write(std::string_view bytes);
  std::string read(std::size_t size);
  bool readable(std::chrono::milliseconds within);

 private:
  int descriptor_;
  ssl_st* tls_ = nullptr;
};

}  // namespace tidemark::differential
