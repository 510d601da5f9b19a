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

}  // namespace tidemark::sql
