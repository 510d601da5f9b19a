#pragma once

#include <algorithm>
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

// The shared statements on one server connection.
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
    auto old = places_.find(statement.get());
    if (old == places_.end()) old = places_.find(victim_for(*statement));
    std::optional<Handle> evicted;
    if (old != places_.end()) {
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

  // A large statement that no client has any more is never asked for again.
  const SharedStatement* victim_for(const SharedStatement& newcomer) const {
    const auto is_dead = [](const Entry& entry) {
      return entry.statement->is_large() && entry.statement.use_count() == 1;
    };
    const auto dead = newcomer.is_large() ? std::find_if(entries_.begin(), entries_.end(), is_dead) : entries_.end();
    if (dead != entries_.end()) return dead->statement.get();
    return entries_.size() == capacity ? entries_.front().statement.get() : nullptr;
  }

  std::list<Entry> entries_;  // the most recently used last
  std::unordered_map<const SharedStatement*, typename std::list<Entry>::iterator> places_;
};

}  // namespace tidemark
