#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "proxy/config/url.hpp"
#include "proxy/verify/connection.hpp"

namespace tidemark::verify {

using Random = std::mt19937_64;

// The same number of connections to each of some URLs, lent for a request at a time.
class Pool {
  struct Slot {
    DatabaseUrl url;
    std::mutex lent;
    std::unique_ptr<Connection> connection;
    std::uint64_t generation = 0;
  };

 public:
  class Lease {
   public:
    // Connects if need be, and so may throw DatabaseError.
    Connection& connection();
    void disconnect() { slot_.connection.reset(); }
    // Differs for each connection that has stood in this place.
    std::uint64_t generation() const { return slot_.generation; }

   private:
    friend Pool;
    Lease(Slot& slot, std::unique_lock<std::mutex> lock) : slot_(slot), lock_(std::move(lock)) {}

    Slot& slot_;
    std::unique_lock<std::mutex> lock_;
  };

  Pool(const std::vector<DatabaseUrl>& urls, unsigned connections_to_each);

  std::size_t size() const { return slots_.size(); }
  // Neighbouring indexes lead to different URLs.
  Lease take(std::size_t index);
  Lease take_random(Random& random);

 private:
  std::size_t urls_;
  std::deque<Slot> slots_;
};

}  // namespace tidemark::verify
