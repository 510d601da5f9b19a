#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include "tests/support/connection.hpp"

namespace tidemark::test {

// Writes numbered entries through each endpoint, and remembers what it was told of each. Nothing in the table stops
// an entry from being applied twice.
class Ledger {
 public:
  Ledger(Connection source, const std::vector<Login>& endpoints);

  // Until each endpoint has acknowledged another entry.
  void wait_for_progress() const;
  // Stops writing, and fails the test unless `source` holds what the writers were told.
  void audit(Connection source);

 private:
  enum class Told : std::uint8_t { done, failed, unknown };

  struct Writer {
    Login login;
    std::optional<Connection> connection;
    std::vector<Told> entries;
    std::atomic<long> acknowledged = 0;
    std::chrono::duration<double> longest{};
    std::jthread thread;
  };

  // An odd entry is a transaction of two rows.
  static long rows_of(std::size_t entry) { return entry % 2 == 0 ? 1 : 2; }
  static void write_next(Writer& writer);
  static Told write(Connection& connection, int port, std::size_t entry);

  std::vector<Writer> writers_;
};

}  // namespace tidemark::test
