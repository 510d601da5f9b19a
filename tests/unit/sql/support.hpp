#pragma once

#include <string>
#include <string_view>

#include "protocol/sql/classifier.hpp"

namespace tidemark::sql {

inline constexpr Syntax postgres = Syntax::defaults(Dialect::postgres);
inline constexpr Syntax mysql = Syntax::defaults(Dialect::mysql);
inline constexpr Syntax mariadb = Syntax::defaults(Dialect::mariadb);

inline Statement classified(std::string_view text, const Syntax& syntax) {
  Statement statement;
  classify(text, syntax, statement);
  return statement;
}

// As written, with a space between them, and a ? after each that may be a CTE.
template <typename Names>
std::string listed(const Names& names) {
  std::string out;
  for (const Name& name : names) {
    if (!out.empty()) out += ' ';
    if (!name.schema.empty()) out.append(name.schema).append(".");
    out.append(name.name).append(name.maybe_cte ? "?" : "");
  }
  return out;
}

// The traits that are set, in the order of their declaration.
inline std::string listed(const Traits& traits) {
  std::string out;
#define TRAIT(name) \
  if (traits.name) out += out.empty() ? #name : " " #name;
  TRAIT(reads_data)
  TRAIT(takes_snapshot)
  TRAIT(may_commit)
  TRAIT(changes_settings)
  TRAIT(changes_temporary)
  TRAIT(changes_schema)
  TRAIT(leaves_state)
  TRAIT(runs_unknown_code)
  TRAIT(uses_transaction_time)
  TRAIT(uses_previous_statement)
  TRAIT(stays_in_transaction)
  TRAIT(controls_transaction)
  TRAIT(sets_next_transaction)
  TRAIT(locks_tables)
  TRAIT(unlocks_tables)
  TRAIT(resets_settings)
  TRAIT(deallocates_all)
  TRAIT(creates_temporary)
  TRAIT(reads_catalog)
  TRAIT(names_overflowed)
  TRAIT(batch)
#undef TRAIT
  return out;
}

}  // namespace tidemark::sql
