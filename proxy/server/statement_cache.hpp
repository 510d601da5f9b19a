#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace tidemark {

// Statements that mean the same share one of these, and one prepared statement on each server connection.
struct SharedStatement {
  std::string text;  // without Tidemark's tags
};

// The shared statements on one server connection.
template <typename Handle>
class StatementCache {
 public:
  // MySQL allows 16,382 in all by default.
  static constexpr std::size_t capacity = 200;

  Handle* find(const std::shared_ptr<const SharedStatement>& statement) {
    const auto found = entries_.find(statement);
    if (found == entries_.end()) return nullptr;
    found->second.used = ++clock_;
    return &found->second.handle;
  }

  // Returns the handle that had to make room, which the caller closes on the server.
  std::optional<Handle> put(const std::shared_ptr<const SharedStatement>& statement, Handle handle) {
    auto old = entries_.find(statement);
    if (old == entries_.end() && entries_.size() == capacity) {
      old = std::min_element(entries_.begin(), entries_.end(),
                             [](const auto& a, const auto& b) { return a.second.used < b.second.used; });
    }
    std::optional<Handle> evicted;
    if (old != entries_.end()) {
      evicted = std::move(old->second.handle);
      entries_.erase(old);
    }
    entries_.emplace(statement, Entry{std::move(handle), ++clock_});
    return evicted;
  }

 private:
  struct Entry {
    Handle handle;
    std::uint64_t used;
  };

  std::unordered_map<std::shared_ptr<const SharedStatement>, Entry> entries_;
  std::uint64_t clock_ = 0;
};

}  // namespace tidemark
