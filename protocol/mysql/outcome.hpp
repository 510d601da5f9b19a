#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/error.hpp"
#include "protocol/mysql/constants.hpp"

// The packets that end a statement: OK, EOF and ERR. Parsers take a payload; writers append a whole packet and return
// the next sequence number.
namespace tidemark::mysql {

// An OK, or an EOF in either form. A classic EOF has only status and warnings.
struct Ok {
  bool eof = false;  // it starts with 0xFE
  std::uint64_t affected_rows = 0;
  std::uint64_t last_insert_id = 0;
  Status status = 0;
  std::uint16_t warnings = 0;
  std::string_view info = {};
  std::string_view session_state = {};  // the entries, without their total length
};

std::optional<Ok> parse_ok(std::string_view payload, Capabilities server);

// Session state is left out where `client` cannot take it, and SESSION_STATE_CHANGED says whether any is written.
std::uint8_t write_ok(std::string& out, std::uint8_t sequence, const Ok& ok, Capabilities client);

// Writes a server's OK or EOF for a client, with `flags` as its status. The GTID, which the proxy asked for on its own
// behalf, is dropped from the session state unless `keep_gtid`.
std::uint8_t forward_ok(std::string& out, std::uint8_t sequence, const Ok& ok, Capabilities client, Status flags,
                        bool keep_gtid = false);

// What the session state reports; empty or nullopt if it does not.
std::string_view tracked_gtid(const Ok& ok);  // MySQL's session_track_gtids, or MariaDB's last_gtid
std::optional<std::string_view> tracked_variable(const Ok& ok, std::string_view name);

// An error that comes in place of a greeting has no SQLSTATE, and gets HY000.
std::optional<SqlError> parse_error(std::string_view payload);
std::uint8_t write_error(std::string& out, std::uint8_t sequence, const SqlError& error);

}  // namespace tidemark::mysql
