#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/mysql/constants.hpp"

// Parsers take a whole payload, command byte included, and their views point into it. Writers append packets from
// sequence number 0 and return the number with which the reply will start.
namespace tidemark::mysql {

// An empty payload counts as COM_SLEEP, as it does for a server.
inline Command command_of(std::string_view payload) {
  return payload.empty() ? Command::sleep : static_cast<Command>(payload.front());
}

// The SQL of a COM_QUERY, after any query attributes; nullopt if those are malformed or of an unknown type. That of a
// COM_STMT_PREPARE is simply payload.substr(1).
std::optional<std::string_view> query_text(std::string_view payload, Capabilities client);

std::uint8_t write_query(std::string& out, std::string_view sql, Capabilities server);
std::uint8_t write_command(std::string& out, Command command, std::string_view argument = {});
inline std::uint8_t write_prepare(std::string& out, std::string_view sql) {
  return write_command(out, Command::stmt_prepare, sql);
}
void write_close(std::string& out, std::uint32_t statement_id);

// For COM_STMT_EXECUTE, _SEND_LONG_DATA, _CLOSE, _RESET and _FETCH: the id, and the same command with another.
std::optional<std::uint32_t> statement_id_of(std::string_view payload);
std::uint8_t write_with_statement_id(std::string& out, std::string_view payload, std::uint32_t statement_id);

struct Execute {
  std::uint32_t statement_id = 0;
  bool cursor = false;
  // The types of the statement's own parameters, to remember for later executions. Empty if the client omitted them.
  std::string_view types;

  std::uint16_t parameters = 0;
  bool named_types = false;  // each type is followed by a name
  std::string_view payload;
  std::string_view null_bitmap;
  std::string_view values;
};

std::optional<Execute> parse_execute(std::string_view payload, std::uint16_t parameters, Capabilities client);

// Writes it for a server with the client's wire format. `remembered_types` is put in if the client omitted its types.
std::uint8_t write_execute(std::string& out, const Execute& execute, std::uint32_t statement_id,
                           std::string_view remembered_types);

struct ParameterText {
  bool null = false;
  std::string text;
};

// Parameter `index`, counted from 0, if it is a string, an integer or NULL. Not for an execution that had long data,
// whose values are missing from the packet.
std::optional<ParameterText> parameter_text(const Execute& execute, std::string_view remembered_types,
                                            std::uint16_t index);

struct PrepareOk {
  std::uint32_t statement_id = 0;
  std::uint16_t columns = 0;
  std::uint16_t parameters = 0;
  std::uint16_t warnings = 0;
};

// To give a client another id, parse, change it and write. This writer starts from `sequence`.
std::optional<PrepareOk> parse_prepare_ok(std::string_view payload);
std::uint8_t write_prepare_ok(std::string& out, std::uint8_t sequence, const PrepareOk& prepared);

}  // namespace tidemark::mysql
