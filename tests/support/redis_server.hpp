#pragma once

#include <optional>
#include <string>

#include "tests/support/proxy.hpp"

namespace tidemark::test {

// A redis-server on loopback that wants a password, and saves only when told to.
class RedisServer {
 public:
  static constexpr const char* password = "sesame-2c1f";

  RedisServer();

  // The `sessions` section of a proxy that uses it.
  std::string yaml(const std::string& given_password = password) const;
  // From the last snapshot, if there is one.
  void start();
  void crash() { process_.reset(); }
  void signal(int number) { process_->signal(number); }
  std::string command(const std::string& word) const;

  // Until the log of the proxy says so.
  static void wait_used_by(const Proxy& proxy);

 private:
  int port_ = cluster().spare_port();
  std::string snapshot_;
  std::optional<Process> process_;
};

}  // namespace tidemark::test
