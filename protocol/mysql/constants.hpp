#pragma once

#include <cstdint>

namespace tidemark::mysql {

using Capabilities = std::uint32_t;

namespace capability {
inline constexpr Capabilities long_password = 1U << 0;  // MariaDB clears it to say that it is MariaDB
inline constexpr Capabilities found_rows = 1U << 1;
inline constexpr Capabilities long_flag = 1U << 2;
inline constexpr Capabilities connect_with_db = 1U << 3;
inline constexpr Capabilities local_files = 1U << 7;
inline constexpr Capabilities ignore_space = 1U << 8;
inline constexpr Capabilities protocol_41 = 1U << 9;
inline constexpr Capabilities interactive = 1U << 10;
inline constexpr Capabilities ssl = 1U << 11;
inline constexpr Capabilities transactions = 1U << 13;
inline constexpr Capabilities secure_connection = 1U << 15;
inline constexpr Capabilities multi_statements = 1U << 16;
inline constexpr Capabilities multi_results = 1U << 17;
inline constexpr Capabilities ps_multi_results = 1U << 18;
inline constexpr Capabilities plugin_auth = 1U << 19;
inline constexpr Capabilities connect_attrs = 1U << 20;
inline constexpr Capabilities plugin_auth_lenenc = 1U << 21;
inline constexpr Capabilities session_track = 1U << 23;
inline constexpr Capabilities deprecate_eof = 1U << 24;
inline constexpr Capabilities query_attributes = 1U << 27;
}  // namespace capability

// The bits that a server connection must share with its client: they change the bytes of commands and replies, or
// what a statement does.
constexpr Capabilities wire_format(Capabilities capabilities) {
  using namespace capability;
  return capabilities & (found_rows | local_files | ignore_space | interactive | multi_statements | multi_results |
                         ps_multi_results | deprecate_eof | query_attributes);
}

// What the proxy advertises, given what the Source does.
constexpr Capabilities offered_capabilities(Capabilities source, bool tls) {
  using namespace capability;
  const Capabilities handled_here = long_password | long_flag | connect_with_db | protocol_41 | transactions |
                                    secure_connection | plugin_auth | connect_attrs | plugin_auth_lenenc |
                                    session_track;
  return wire_format(source) | (source & handled_here) | (tls ? ssl : 0);
}

using Status = std::uint16_t;

namespace status {
inline constexpr Status in_transaction = 1U << 0;
inline constexpr Status autocommit = 1U << 1;
inline constexpr Status more_results = 1U << 3;
inline constexpr Status cursor_exists = 1U << 6;
inline constexpr Status last_row_sent = 1U << 7;
inline constexpr Status no_backslash_escapes = 1U << 9;
inline constexpr Status metadata_changed = 1U << 10;
inline constexpr Status out_parameters = 1U << 12;
inline constexpr Status in_read_only_transaction = 1U << 13;
inline constexpr Status session_state_changed = 1U << 14;
inline constexpr Status ansi_quotes = 1U << 15;  // MariaDB only
}  // namespace status

// The first byte of a command. Any other byte may be cast to it.
enum class Command : std::uint8_t {
  sleep = 0x00,
  quit = 0x01,
  init_db = 0x02,
  query = 0x03,
  field_list = 0x04,
  refresh = 0x07,
  shutdown = 0x08,
  statistics = 0x09,
  process_info = 0x0a,
  process_kill = 0x0c,
  debug = 0x0d,
  ping = 0x0e,
  change_user = 0x11,
  binlog_dump = 0x12,
  stmt_prepare = 0x16,
  stmt_execute = 0x17,
  stmt_send_long_data = 0x18,
  stmt_close = 0x19,
  stmt_reset = 0x1a,
  set_option = 0x1b,
  stmt_fetch = 0x1c,
  binlog_dump_gtid = 0x1e,
  reset_connection = 0x1f,
};

constexpr bool has_reply(Command command) {
  return command != Command::quit && command != Command::stmt_close && command != Command::stmt_send_long_data;
}

enum class ColumnType : std::uint8_t {
  decimal = 0x00,
  int8 = 0x01,
  int16 = 0x02,
  int32 = 0x03,
  float32 = 0x04,
  float64 = 0x05,
  null = 0x06,
  timestamp = 0x07,
  int64 = 0x08,
  date = 0x0a,
  time = 0x0b,
  datetime = 0x0c,
  varchar = 0x0f,
  json = 0xf5,
  new_decimal = 0xf6,
  tiny_blob = 0xf9,
  medium_blob = 0xfa,
  long_blob = 0xfb,
  blob = 0xfc,
  var_string = 0xfd,
  string = 0xfe,
};

// The first byte of a server's packet.
namespace marker {
inline constexpr std::uint8_t ok = 0x00;
inline constexpr std::uint8_t more_login_data = 0x01;
inline constexpr std::uint8_t local_infile = 0xfb;
inline constexpr std::uint8_t null = 0xfb;  // in place of a value in a text row
inline constexpr std::uint8_t eof = 0xfe;
inline constexpr std::uint8_t auth_switch = 0xfe;
inline constexpr std::uint8_t error = 0xff;
}  // namespace marker

inline constexpr std::uint8_t utf8mb4_general_ci = 45;  // the same number in MySQL and MariaDB

}  // namespace tidemark::mysql
