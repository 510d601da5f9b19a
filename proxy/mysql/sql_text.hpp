#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/server/link.hpp"

// Tidemark's own SQL for MySQL and MariaDB. No sql_mode or character set changes its meaning.
namespace tidemark::mysql {

// Any user may ask. The upper bits of UUID_SHORT() hold the second in which the server started.
inline constexpr std::string_view instance_sql =
    "CONCAT_WS(' ', @@global.server_id, @@global.hostname, @@global.port, UUID_SHORT() >> 24)";

// An expression for UTF-8 text.
std::string literal(std::string_view text);
std::string quoted_name(std::string_view name);

// Makes a Source connection report the GTID of each commit.
std::string_view track_gtids_sql(sql::Dialect dialect);
std::string set_transaction_sql(const sql::TransactionModes& modes);

std::string capture_sql(sql::Dialect dialect, std::string_view version);
std::optional<Snapshot> read_capture(const QueryResult& result, sql::Dialect dialect, Worker& worker);
std::string apply_sql(const Settings& to);

}  // namespace tidemark::mysql
