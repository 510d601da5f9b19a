#include "routing/names.hpp"

#include <algorithm>

namespace tidemark::routing {

Names::Names(std::size_t capacity, Time started)
    : shards_in_use_(std::clamp<std::size_t>(capacity / 1024, 1, shard_count)),
      shard_capacity_(std::max<std::size_t>(capacity / shards_in_use_, 1)) {
  for (Shard& shard : shards_) shard.forgotten_until = started;
}

std::optional<Habit> Names::load(std::uint64_t name, Floor& floor) {
  Shard& shard = shard_of(name);
  const std::scoped_lock lock(shard.mutex);
  const auto found = shard.by_name.find(name);
  if (found == shard.by_name.end()) {
    floor.raise(Floor::everyone(shard.forgotten_until));
    return std::nullopt;
  }
  floor.raise(found->second->floor);
  return found->second->habit;
}

void Names::raise(std::uint64_t name, const Floor& met, const Mark& mark, const std::optional<Habit>& habit) {
  Shard& shard = shard_of(name);
  const std::scoped_lock lock(shard.mutex);
  const auto [found, is_new] = shard.by_name.try_emplace(name);
  if (is_new) {
    found->second = shard.by_use.insert(shard.by_use.begin(), {name, {}, {}});
    found->second->floor.raise(Floor::everyone(shard.forgotten_until));
  } else {
    shard.by_use.splice(shard.by_use.begin(), shard.by_use, found->second);
  }
  found->second->floor.raise_over(met, mark);
  if (habit) found->second->habit = habit;

  if (shard.by_use.size() > shard_capacity_) {
    const Entry& oldest = shard.by_use.back();
    for (const Mark& lost : oldest.floor.marks()) shard.forgotten_until = std::max(shard.forgotten_until, lost.time);
    shard.by_name.erase(oldest.name);
    shard.by_use.pop_back();
  }
}

}  // namespace tidemark::routing
