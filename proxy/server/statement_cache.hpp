#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "proxy/server/interner.hpp"

namespace tidemark {

// Statements that mean the same share one of these, and one prepared statement on each server connection.
struct SharedStatement {
  std::string text;  // without Tidemark's tags

  // Longer text is mostly data, so it is hardly seen twice, and costly to compare or keep.
  static constexpr std::size_t large_size = std::size_t{256} << 10;
  bool is_large() const { return text.size() > large_size; }
};

inline std::shared_ptr<const SharedStatement> share_statement(Interner<const SharedStatement>& known, std::string text,
                                                              std::uint64_t parse_context,
                                                              std::string_view types = {}) {
  auto own = std::make_shared<const SharedStatement>(SharedStatement{std::move(text)});
  if (own->is_large()) return own;
  return known.get((std::to_string(parse_context) + '\0' + own->text + '\0').append(types), [&] { return own; });
}

// The shared statements on one server connection. At most one is large.
template <typename Handle>
class StatementCache {
 public:
  // MySQL allows 16,382 in all by default.
  static constexpr std::size_t capacity = 200;

  Handle* find(const std::shared_ptr<const SharedStatement>& statement) {
    const auto found = places_.find(statement.get());
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->handle;
  }

  // Returns the handle that had to make room, which the caller closes on the server.
  std::optional<Handle> put(const std::shared_ptr<const SharedStatement>& statement, Handle handle) {
    auto old = places_.find(statement->is_large() ? std::exchange(large_, statement.get()) : statement.get());
    if (old == places_.end() && entries_.size() == capacity) old = places_.find(entries_.front().statement.get());
    std::optional<Handle> evicted;
    if (old != places_.end()) {
      if (old->first == large_ && !statement->is_large()) large_ = nullptr;
      evicted = std::move(old->second->handle);
      entries_.erase(old->second);
      places_.erase(old);
    }
    places_.emplace(statement.get(), entries_.insert(entries_.end(), {statement, std::move(handle)}));
    return evicted;
  }

 private:
  struct Entry {
    std::shared_ptr<const SharedStatement> statement;
    Handle handle;
  };

  std::list<Entry> entries_;  // the most recently used last
  std::unordered_map<const SharedStatement*, typename std::list<Entry>::iterator> places_;
  const SharedStatement* large_ = nullptr;
};

}  // namespace tidemark
