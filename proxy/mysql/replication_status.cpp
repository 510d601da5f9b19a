#include "proxy/mysql/replication_status.hpp"

#include "protocol/sql/ascii.hpp"
#include "routing/position_text.hpp"

namespace tidemark::mysql {
namespace {

// Reads of the servers' own schemas stay on the Source anyway, and hosted Replicas leave parts of them out.
bool names_user_data(std::string_view ignored) {
  while (!ignored.empty()) {
    std::string_view entry = routing::take_field(ignored, ',');
    const std::string_view schema = routing::take_field(entry, '.');
    if (!sql::is_any_of(schema, {"mysql", "sys", "performance_schema", "information_schema", "innodb_memcache"}))
      return true;
  }
  return false;
}

// By database, table, pattern, server id or domain.
bool leaves_out(std::string_view column, std::string_view value) {
  if (column.contains("_Ignore_")) return names_user_data(value);
  return column.contains("_Do_") || column.contains("_Rewrite_");
}

}  // namespace

ReplicationStatus::ReplicationStatus(const QueryResult& result) {
  for (const Heading& heading : result.headings) {
    for (std::size_t row = heading.first_row; row < heading.end_row; ++row) {
      for (std::size_t index = 0; index < heading.columns.size(); ++index) {
        const std::string_view column = heading.columns[index];
        const std::string_view value = result.at(row, index);
        if (value.empty()) continue;
        if (column.ends_with("_SQL_Running")) applies = applies || value == "Yes";
        if (column.starts_with("Replicate_") && leaves_out(column, value)) filter = column;
        if (column.starts_with("Binlog_")) logs_selectively = logs_selectively || leaves_out(column, value);
      }
    }
  }
}

}  // namespace tidemark::mysql
