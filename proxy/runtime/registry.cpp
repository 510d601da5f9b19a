#include "proxy/runtime/registry.hpp"

#include "proxy/runtime/random.hpp"

namespace tidemark {

std::uint32_t Registry::add(Worker& worker, std::uint32_t secret) {
  const std::scoped_lock lock(mutex_);
  for (;;) {
    const auto id = static_cast<std::uint32_t>(first_id + random_number() % (last_id - first_id));
    if (entries_.try_emplace(id, Entry{id, &worker, secret}).second) return id;
  }
}

void Registry::remove(std::uint32_t id) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(id);
}

void Registry::set_user(std::uint32_t id, const std::string& user) {
  const std::scoped_lock lock(mutex_);
  entries_.at(id).user = user;
}

void Registry::set_server_thread(std::uint32_t id, std::uint32_t server_thread) {
  const std::scoped_lock lock(mutex_);
  entries_.at(id).server_thread = server_thread;
}

std::optional<Registry::Entry> Registry::find(std::uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Registry::Entry> Registry::find_by_server_thread(std::uint64_t server_thread) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (server_thread != 0 && entry.server_thread == server_thread) return entry;
  }
  return std::nullopt;
}

}  // namespace tidemark
