#include "proxy/mysql/sql_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/sql/carried_settings.hpp"
#include "proxy/runtime/worker.hpp"
#include "proxy/server/hex.hpp"
#include "proxy/server/isolation.hpp"
#include "routing/hash.hpp"

namespace tidemark::mysql {
namespace {

enum Column : std::uint8_t { database, role, isolation, read_only, autocommit, idle_limit, portable, first_carried };

// Bytes are not converted to the client's character set.
std::string as_bytes(std::string_view expression) {
  return fmt::format("CAST(CONVERT({} USING utf8mb4) AS BINARY)", expression);
}

// Column definitions give the collation of character_set_results, which its value does not name. MySQL takes the
// number. In MariaDB only SET NAMES sets it, together with the connection's.
void carry_results_collation(NameValues& values, sql::Dialect dialect, std::uint16_t collation) {
  const auto find = [&](std::string_view name) {
    return std::ranges::find_if(values, [&](const auto& entry) { return entry.first == name; });
  };
  const auto results = find("character_set_results");
  if (results->second == "NULL") return;
  if (dialect == sql::Dialect::mysql) {
    results->second = std::to_string(collation);
  } else if (results->second == find("character_set_connection")->second) {
    std::string names = results->second + " COLLATE " + find("collation_connection")->second;
    values.erase(results);
    values.emplace(values.begin(), "NAMES", std::move(names));
  }
}

}  // namespace

std::string literal(std::string_view text) { return fmt::format("_utf8mb4 x'{}'", to_hex(text)); }

std::string quoted_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string_view track_gtids_sql(sql::Dialect dialect) {
  if (dialect == sql::Dialect::mysql) return "SET @@session.session_track_gtids = OWN_GTID";
  return "SET @@session.session_track_system_variables = IF(@@session.session_track_system_variables = '*', '*', "
         "CONCAT_WS(',', NULLIF(@@session.session_track_system_variables, ''), 'last_gtid'))";
}

std::string set_transaction_sql(const sql::TransactionModes& modes) {
  std::string sql = "SET TRANSACTION";
  if (modes.isolation)
    sql.append(" ISOLATION LEVEL ").append(spelling_of(*modes.isolation)).append(modes.read_only ? "," : "");
  if (modes.read_only) sql += *modes.read_only ? " READ ONLY" : " READ WRITE";
  return sql;
}

// A session is not portable while its writes skip the binary log, its clock is set, or it has options on that tie a
// read or a COMMIT to the statements before it.
std::string capture_sql(sql::Dialect dialect, std::string_view version) {
  const bool is_mariadb = dialect == sql::Dialect::mariadb;
  const std::string_view prefix =
      is_mariadb && (version.starts_with("5.5.5-") || version.starts_with("10.") || version.starts_with("11.0."))
          ? "tx"
          : "transaction";
  const std::string is_portable = fmt::format(
      "IF(@@sql_log_bin + 0 = 1 AND @@sql_auto_is_null + 0 = 0  AND @@completion_type = "
      "'NO_CHAIN' AND "
      "@@session_track_transaction_info = 'OFF' AND ABS(UNIX_TIMESTAMP(SYSDATE(6)) - UNIX_TIMESTAMP(NOW(6))) < 0.5{}, "
      "1, 0)",
      is_mariadb ? " AND @@system_versioning_asof = 'DEFAULT'" : "");
  std::string sql = "SELECT ";
  for (const std::string& expression :
       {std::string("DATABASE()"), std::string("CURRENT_ROLE()"), fmt::format("@@{}_isolation", prefix),
        fmt::format("@@{}_read_only + 0", prefix), std::string("@@autocommit + 0"), std::string("@@wait_timeout"),
        is_portable}) {
    sql += as_bytes(expression) + ", ";
  }
  for (const sql::CarriedVariable& variable : sql::carried_variables(dialect)) {
    sql += as_bytes(fmt::format("@@{}{}", variable.name, variable.numeric ? " + 0" : "")) + ", ";
  }
  // Only a column tells the collation of results. The session's sql_select_limit can be zero.
  return sql + "'x' LIMIT 1";
}

std::optional<Snapshot> read_capture(const QueryResult& result, sql::Dialect dialect, Worker& worker) {
  const auto carried = sql::carried_variables(dialect);
  if (result.error || result.rows.size() != 1 || result.rows[0].size() < first_carried + carried.size())
    return std::nullopt;
  Settings settings;
  settings.database = result.at(0, database);
  settings.isolation = isolation_named(result.at(0, isolation));
  settings.read_only = result.at(0, read_only) == "1";
  settings.idle_limit = std::chrono::seconds(routing::parse_number(result.at(0, idle_limit)).value_or(0));
  settings.portable = result.at(0, portable) == "1";
  // MySQL gives its roles quoted; MariaDB its one role as it is.
  const std::string_view roles = result.at(0, role);
  settings.role = "SET ROLE " + (roles.empty()                    ? "NONE"
                                 : dialect == sql::Dialect::mysql ? std::string(roles)
                                                                  : quoted_name(roles));
  settings.syntax.dialect = dialect;
  settings.parse_context = routing::stable_hash(settings.database);

  for (std::size_t index = 0; index < carried.size(); ++index) {
    const std::string_view name = carried[index].name;
    const std::optional<std::string>& value = result.rows[0][first_carried + index];
    if (value && (!is_harmless(*value) ||
                  (carried[index].numeric && value->find_first_not_of("0123456789.") != std::string::npos))) {
      return std::nullopt;
    }
    // Under EMPTY_STRING_IS_NULL, '' is not the empty string.
    settings.values.emplace_back(name, !value                   ? "NULL"
                                       : carried[index].numeric ? *value
                                       : value->empty()         ? "SPACE(0)"
                                                                : "'" + *value + "'");

    if (name == "sql_mode" || name == "character_set_client" || name == "collation_connection" ||
        name == "div_precision_increment") {
      settings.parse_context = routing::stable_hash(value.value_or(""), settings.parse_context + 1);
    }
    if (name == "sql_mode" && value) {
      settings.syntax.backslash_escapes = !value->contains("NO_BACKSLASH_ESCAPES");
      settings.syntax.ansi_quotes = value->contains("ANSI_QUOTES");
      // These have a grammar of their own.
      settings.portable = settings.portable && !value->contains("ORACLE") && !value->contains("MSSQL");
    } else if (name == "character_set_client" &&
               sql::is_any_of(value.value_or(""), {"big5", "cp932", "gb18030", "gbk", "sjis"})) {
      settings.syntax.charset = sql::Charset::multibyte;
    }
  }
  carry_results_collation(settings.values, dialect, result.last_collation);
  return Snapshot{
      worker.settings.get(settings.key(), [&] { return std::make_shared<const Settings>(std::move(settings)); }),
      0,
      result.at(0, autocommit) == "1",
      {}};
}

std::string apply_sql(const Settings& to) {
  std::string sql;
  for (const auto& [name, value] : to.values) {
    sql += sql.empty() ? "SET " : ", ";
    sql += name == "NAMES" ? "NAMES " + value : fmt::format("@@session.{} = {}", name, value);
  }
  return sql;
}

}  // namespace tidemark::mysql
