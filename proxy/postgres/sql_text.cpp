#include "proxy/postgres/sql_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/carried_settings.hpp"
#include "protocol/sql/classifier.hpp"
#include "proxy/runtime/worker.hpp"
#include "proxy/server/hex.hpp"
#include "proxy/server/isolation.hpp"

namespace tidemark::postgres {
namespace {

// Names are separated by commas, and may be quoted.
void add_schemas(std::string_view path, std::vector<std::string>& schemas) {
  while (!(path = path.substr(std::min(path.find_first_not_of(", \t\n\r\f"), path.size()))).empty()) {
    std::size_t size = 0;
    for (bool quoted = false; size < path.size() && (quoted || (path[size] != ',' && !sql::is_space(path[size])));
         ++size) {
      quoted = quoted != (path[size] == '"');
    }
    sql::append_identifier(schemas.emplace_back(), path.substr(0, size), sql::Dialect::postgres);
    path.remove_prefix(size);
  }
}

}  // namespace

std::string literal(std::string_view text) {
  if (is_harmless(text)) return fmt::format("'{}'", text);
  return fmt::format("pg_catalog.convert_from(pg_catalog.decode('{}', 'hex'), 'UTF8')", to_hex(text));
}

std::string begin_sql(const sql::TransactionModes& modes) {
  std::string sql = "BEGIN";
  if (modes.isolation) sql.append(" ISOLATION LEVEL ").append(spelling_of(*modes.isolation));
  if (modes.read_only) sql += *modes.read_only ? " READ ONLY" : " READ WRITE";
  // Modes that came down a chain survive an error, and declared ones do not.
  if (modes.chained) sql += "; COMMIT AND CHAIN";
  return sql;
}

// Rows of a kind, a name or index, and a value. Beside the settings that can change an answer, it takes every one that
// was set for this user, database or session.
std::string capture_sql(const std::vector<std::string>& custom_names) {
  std::string carried = "default_transaction_isolation,default_transaction_read_only,idle_session_timeout";
  for (const sql::CarriedVariable& variable : sql::carried_variables(sql::Dialect::postgres))
    carried.append(",").append(variable.name);
  std::string custom;
  for (const std::string& name : custom_names) custom.append(custom.empty() ? "" : ", ").append(literal(name));
  return fmt::format(
      "SELECT kind, name, pg_catalog.encode(pg_catalog.convert_to(value, 'UTF8'), 'hex') FROM ("
      "SELECT 's', name, CASE name WHEN 'idle_session_timeout' THEN setting ELSE pg_catalog.current_setting(name) END "
      "FROM pg_catalog.pg_settings WHERE context IN ('user', 'superuser') AND (name = ANY ('{{{}}}') OR "
      "source IN ('session', 'client', 'user', 'database', 'database user')) "
      "UNION ALL SELECT 'c', (i - 1)::text, pg_catalog.current_setting(name, true) "
      "FROM pg_catalog.unnest(ARRAY[{}]::text[]) WITH ORDINALITY custom (name, i) "
      "UNION ALL SELECT 'r', name, pg_catalog.current_setting(name) FROM (VALUES ('session_authorization'), ('role')) "
      "r (name) "
      "UNION ALL SELECT 't', '', relname FROM pg_catalog.pg_class "
      "WHERE relnamespace = pg_catalog.pg_my_temp_schema() AND pg_catalog.pg_my_temp_schema() <> 0"
      ") found (kind, name, value) WHERE value IS NOT NULL",
      carried, custom);
}

std::optional<Snapshot> read_capture(const QueryResult& result, std::size_t custom_asked, Worker& worker) {
  if (result.error) return std::nullopt;
  Snapshot snapshot{.settings = {}, .custom_asked = custom_asked, .temporary = {}};
  Settings settings;
  std::string encoding;
  std::string conforming;
  std::string authorization;
  std::string role;
  for (std::size_t row = 0; row < result.rows.size(); ++row) {
    const std::string_view kind = result.at(row, 0);
    const std::string_view name = result.at(row, 1);
    std::string value = from_hex(result.at(row, 2));
    if (name == "client_encoding") encoding = value;
    if (name == "search_path") add_schemas(value, settings.search_path);
    if (name == "standard_conforming_strings") conforming = value;
    if (kind == "t") {
      snapshot.temporary.push_back(std::move(value));
    } else if (kind == "r") {
      (name == "role" ? role : authorization) = literal(value);
      settings.search_path.push_back(std::move(value));  // for $user
    } else if (kind == "c") {
      const std::size_t index = routing::parse_number(name).value_or(custom_asked);
      if (index >= custom_asked) return std::nullopt;
      settings.custom_defined.set(index);
      settings.values.emplace_back(worker.custom_settings.names()[index], literal(value));
    } else if (name == "default_transaction_isolation") {
      settings.isolation = isolation_named(value);
    } else if (name == "default_transaction_read_only") {
      settings.read_only = value == "on";
    } else if (name == "idle_session_timeout") {
      settings.idle_limit = std::chrono::milliseconds(routing::parse_number(value).value_or(0));
    } else if (!name.starts_with("transaction_") || name == "transaction_timeout") {
      settings.values.emplace_back(name, literal(value));
    }
  }
  if (role.empty() || authorization.empty()) return std::nullopt;
  settings.role = fmt::format(
      "SELECT pg_catalog.set_config('session_authorization', {}, false); SELECT pg_catalog.set_config('role', {}, "
      "false)",
      authorization, role);
  settings.search_path.emplace_back("pg_catalog");
  settings.syntax = syntax_for(encoding, conforming);
  snapshot.settings =
      worker.settings.get(settings.key(), [&] { return std::make_shared<const Settings>(std::move(settings)); });
  return snapshot;
}

// A value that is already in place is left alone, since the user may lack the right to set it.
std::string apply_sql(const Settings* from, const Settings& to) {
  const bool same_names =
      from != nullptr && from->role == to.role &&
      std::ranges::equal(from->values, to.values, [](const auto& a, const auto& b) { return a.first == b.first; });
  std::string values = "('', NULL)";
  for (std::size_t index = 0; index < to.values.size(); ++index) {
    const auto& [name, value] = to.values[index];
    if (!same_names || from->values[index].second != value) values += fmt::format(", ({}, {})", literal(name), value);
  }
  const std::string set = fmt::format(
      "SELECT pg_catalog.count(pg_catalog.set_config(name, value, false)) FROM (VALUES {}) wanted (name, value) "
      "WHERE pg_catalog.current_setting(name, true) IS DISTINCT FROM value",
      values);
  return same_names ? set
                    : fmt::format("SET SESSION AUTHORIZATION DEFAULT; SET ROLE NONE; RESET ALL; {}; {}", set, to.role);
}

sql::Syntax syntax_for(std::string_view client_encoding, std::string_view standard_conforming_strings) {
  const bool multibyte =
      sql::is_any_of(client_encoding, {"SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030", "JOHAB"});
  return {.dialect = sql::Dialect::postgres,
          .backslash_escapes = standard_conforming_strings == "off",
          .charset = multibyte ? sql::Charset::multibyte : sql::Charset::ascii_safe};
}

}  // namespace tidemark::postgres
