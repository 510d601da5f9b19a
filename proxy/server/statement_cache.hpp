#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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

  // Valid until the next put().
  Handle* find(const std::shared_ptr<const SharedStatement>& statement) {
    const std::size_t place = place_of(statement.get());
    if (place == keys_.size()) return nullptr;
    used_[place] = ++uses_;
    return &entries_[place].handle;
  }

  // Returns the handle that had to make room, which the caller closes on the server.
  std::optional<Handle> put(const std::shared_ptr<const SharedStatement>& statement, Handle handle) {
    std::size_t place = place_of(statement.get());
    if (place == keys_.size()) place = place_for(*statement);
    if (place == keys_.size()) {
      keys_.push_back(statement.get());
      used_.push_back(++uses_);
      entries_.push_back({statement, std::move(handle)});
      return std::nullopt;
    }
    keys_[place] = statement.get();
    used_[place] = ++uses_;
    return std::exchange(entries_[place], {statement, std::move(handle)}).handle;
  }

 private:
  struct Entry {
    std::shared_ptr<const SharedStatement> statement;
    Handle handle;
  };

  std::size_t place_of(const SharedStatement* statement) const {
    return static_cast<std::size_t>(std::ranges::find(keys_, statement) - keys_.begin());
  }

  // A large statement that no client has any more is never asked for again.
  std::size_t place_for(const SharedStatement& newcomer) const {
    const auto is_dead = [](const Entry& entry) {
      return entry.statement->is_large() && entry.statement.use_count() == 1;
    };
    const auto dead = newcomer.is_large() ? std::ranges::find_if(entries_, is_dead) : entries_.end();
    if (dead != entries_.end() || entries_.size() < capacity) return static_cast<std::size_t>(dead - entries_.begin());
    return static_cast<std::size_t>(std::ranges::min_element(used_) - used_.begin());
  }

  // Side by side, since scanning a small array is quicker than following a hash table's pointers through cold memory.
  std::vector<const SharedStatement*> keys_;
  std::vector<std::uint64_t> used_;
  std::vector<Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace tidemark
