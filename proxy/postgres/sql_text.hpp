#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/server/link.hpp"

// Tidemark's own SQL for PostgreSQL. It is ASCII without backslashes, so no setting changes its meaning.
namespace tidemark::postgres {

// Any user may ask, and no two servers share the answer.
inline constexpr std::string_view instance_sql = "extract(epoch FROM pg_catalog.pg_postmaster_start_time())";

// A syntax error, which makes a transaction fail and explains itself in the server's log.
inline constexpr std::string_view failing_sql =
    "tidemark fails this transaction after an error that its client was given";

// An expression for UTF-8 text.
std::string literal(std::string_view text);

std::string begin_sql(const sql::TransactionModes& modes);

std::string capture_sql(const std::vector<std::string>& custom_names);
std::optional<Snapshot> read_capture(const QueryResult& result, std::size_t custom_asked, Worker& worker);
std::string apply_sql(const Settings* from, const Settings& to);

sql::Syntax syntax_for(std::string_view client_encoding, std::string_view standard_conforming_strings);

}  // namespace tidemark::postgres
