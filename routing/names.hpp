#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <mutex>
#include <unordered_map>

#include "routing/choice.hpp"

namespace tidemark::routing {

// The floors of named sessions, shared by all threads. A name is known by a hash: two names that collide share a
// floor, which is then only higher than either needs.
class Names {
 public:
  // Whatever happened before `started` counts as forgotten.
  Names(std::size_t capacity, Time started);

  // Raises `floor` by the name's, and returns its habit if it has one.
  std::optional<Habit> load(std::uint64_t name, Floor& floor);
  // As Floor::raise_over.
  void raise(std::uint64_t name, const Floor& met, const Mark& mark, const std::optional<Habit>& habit);

 private:
  static constexpr std::size_t shard_count = 64;

  struct Entry {
    std::uint64_t name;
    Floor floor;
    std::optional<Habit> habit;
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    std::list<Entry> by_use;  // the most recently raised first
    std::unordered_map<std::uint64_t, std::list<Entry>::iterator> by_name;
    Time forgotten_until;  // no mark that was evicted is later
  };

  Shard& shard_of(std::uint64_t name) { return shards_[(name >> 32) % shards_in_use_]; }

  std::array<Shard, shard_count> shards_;
  std::size_t shards_in_use_;
  std::size_t shard_capacity_;
};

}  // namespace tidemark::routing
