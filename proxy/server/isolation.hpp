#pragma once

#include <array>
#include <string_view>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/statement.hpp"

namespace tidemark {

inline std::string_view spelling_of(sql::Isolation isolation) {
  constexpr std::array<std::string_view, 4> spellings{"READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ",
                                                      "SERIALIZABLE"};
  return spellings[static_cast<std::size_t>(isolation)];
}

// From a setting's value: "read committed" or "READ-COMMITTED". What is not known counts as the strictest.
inline sql::Isolation isolation_named(std::string_view value) {
  if (sql::starts_with_word(value, "repeatable")) return sql::Isolation::repeatable_read;
  if (!sql::starts_with_word(value, "read") || value.size() < 6) return sql::Isolation::serializable;
  return sql::to_lower(value[5]) == 'c' ? sql::Isolation::read_committed : sql::Isolation::read_uncommitted;
}

}  // namespace tidemark
