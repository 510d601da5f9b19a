#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/sql/cursor.hpp"

namespace tidemark::sql {

// Whether a Replica connection is given the client's value of this setting.
bool follows_the_client(std::string_view name, Dialect dialect);

enum class Scope : std::uint8_t { unstated, session, global };

struct MysqlVariable {
  Scope scope = Scope::unstated;
  std::string_view name;  // empty if none was there
  bool qualified = false;
};

// Passes `@@name`, `@@scope.name`, `scope name` or `name`.
MysqlVariable take_mysql_variable(Cursor& in);

struct PostgresSetting {
  std::string_view name;                // empty if no one piece of the text spells it, as with "a"."b"
  std::optional<Control::Setting> own;  // if it is Tidemark's
};

// Passes the name in a SET, RESET or SHOW, or the keywords that stand for one.
PostgresSetting take_postgres_setting(Cursor& in);

}  // namespace tidemark::sql
