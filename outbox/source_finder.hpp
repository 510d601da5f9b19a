#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "outbox/time.hpp"
#include "proxy/config/config.hpp"
#include "proxy/verify/connection.hpp"

namespace tidemark::outbox {

using verify::Connection;
using verify::Row;

// For connections whose every statement is cheap.
inline constexpr verify::Patience impatient{lease, lease};

// A server is an index into the configured source followed by the replicas.
const net::Address& address_of(const Config& config, std::size_t server);
std::unique_ptr<Connection> connect(const Config& config, std::size_t server, const User& user,
                                    const verify::Patience& patience);

// Knows which listed server is the writable one. Each has a thread, so one that hangs does not hide a failover.
class SourceFinder {
 public:
  explicit SourceFinder(const Config& config);

  std::size_t servers() const { return config_.replicas.size() + 1; }
  std::optional<std::size_t> source() const;
  // What each server last said, for when there is no Source.
  std::string describe() const;

 private:
  struct Role {
    bool writable = false;
    bool answered = false;
    Clock::time_point current_until;
    std::string text = "has not answered";
  };

  void watch(const std::stop_token& stop, std::size_t server);
  bool is_writable(Connection& connection, std::size_t server) const;

  const Config& config_;
  mutable std::mutex mutex_;
  std::vector<Role> roles_;
  std::vector<std::jthread> watchers_;
};

}  // namespace tidemark::outbox
