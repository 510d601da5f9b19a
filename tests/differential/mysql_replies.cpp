#include "tests/differential/mysql_replies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/mysql/packet.hpp"

namespace tidemark::differential {
namespace {

using namespace mysql;

// NO_GOOD_INDEX_USED, NO_INDEX_USED and QUERY_WAS_SLOW depend on each server's statistics and load.
constexpr Status optimizer_hints = 0x0010 | 0x0020 | 0x0800;
constexpr std::uint16_t unknown_statement = 1243;
constexpr std::uint16_t no_open_cursor = 1421;
constexpr std::string_view only_transaction_state{"\0\x0b\x05", 3};
constexpr std::string_view no_state{"\0\0", 2};

bool starts_with(std::string_view payload, std::uint8_t marker) {
  return !payload.empty() && Reader(payload).byte() == marker;
}

std::string describe_error(Reader reader) {
  const auto number = reader.little<std::uint16_t>();
  const std::string state = printable(reader.bytes(sizeof "#HY000" - 1));
  std::string message(reader.rest());
  if (number == unknown_statement || number == no_open_cursor) {  // they quote a statement's id
    std::erase_if(message, [](char c) { return c >= '0' && c <= '9'; });
  }
  return fmt::format("error {} {} {}", number, state, printable(message));
}

// MariaDB lists the variables in the order of a hash table.
std::string describe_state(Reader reader) {
  const std::string info = printable(read_lenenc_string(reader));
  Lines entries;
  for (Reader state(read_lenenc_string(reader)); !state.empty();) {
    const std::uint8_t type = state.byte();
    entries.push_back(fmt::format("{}:{}", type, printable(read_lenenc_string(state))));
  }
  std::ranges::sort(entries);
  return info + " " + join(entries, " ");
}

std::string describe_column(Reader reader) {
  Lines names;
  for (int i = 0; i < 6; ++i) names.push_back(printable(read_lenenc_string(reader)));
  reader.byte();
  std::string line = fmt::format("column {} collation {}", join(names, "."), reader.little<std::uint16_t>());
  line += fmt::format(" length {}", reader.little<std::uint32_t>());
  line += fmt::format(" type {}", reader.byte());
  line += fmt::format(" flags {:#x}", reader.little<std::uint16_t>());
  return fmt::format("{} {}", line, printable(reader.rest()));
}

}  // namespace

std::string MysqlReplies::read_payload() {
  std::string payload;
  Header header;
  do {
    const std::string bytes = socket_.read(header_size);
    Reader reader(bytes);
    header = read_header(reader);
    if (header.sequence != sequence)
      lines_.push_back(fmt::format("error in numbering: packet {} for {}", header.sequence, sequence));
    sequence = after(header.sequence);
    payload += socket_.read(header.length);
  } while (header.length == max_payload);
  return payload;
}

Status MysqlReplies::note_outcome(std::string_view payload, bool with_warnings) {
  Reader reader(payload);
  const std::uint8_t first = reader.byte();
  if (first == marker::error) {
    lines_.push_back(describe_error(reader));
    return 0;
  }
  const bool classic_eof = first == marker::eof && !has(capability::deprecate_eof);
  std::string line = first == marker::ok ? "ok" : fmt::format("end {:#x}", first);
  if (classic_eof) {
    line += fmt::format(" warnings {}", reader.little<std::uint16_t>());
  } else {
    line += fmt::format(" affected {}", read_lenenc(reader));
    line += fmt::format(" id {}", read_lenenc(reader));
  }
  auto flags = static_cast<Status>(reader.little<Status>() & ~optimizer_hints);
  if (!classic_eof) line += fmt::format(" warnings {}", reader.little<std::uint16_t>() * (with_warnings ? 1 : 0));
  std::string_view rest = reader.rest();
  // MySQL reports the start and end of a transaction even to a client that has not asked for that.
  const bool unasked = !tracks_transactions && (rest.starts_with(only_transaction_state) || rest == no_state);
  if (unasked) rest = {};
  if (unasked || classic_eof) flags &= static_cast<Status>(~status::session_state_changed);
  lines_.push_back(
      fmt::format("{} status {:#06x} {}", line, flags,
                  (flags & status::session_state_changed) != 0 ? describe_state(Reader(rest)) : printable(rest)));
  return flags;
}

Status MysqlReplies::read_definitions(std::uint64_t count) {
  for (std::uint64_t i = 0; i < count; ++i) lines_.push_back(describe_column(Reader(read_payload())));
  return count == 0 || has(capability::deprecate_eof) ? Status{0} : note_outcome(read_payload());
}

Status MysqlReplies::read_rows() {
  for (;;) {
    const std::string payload = read_payload();
    const bool eof = starts_with(payload, marker::eof) && payload.size() < max_payload;
    if (eof || starts_with(payload, marker::error)) return note_outcome(payload);
    lines_.push_back("row " + printable(payload));
  }
}

void MysqlReplies::read_results(const std::string& file) {
  for (bool more = true; more;) {
    const std::string payload = read_payload();
    Status flags = 0;
    if (starts_with(payload, marker::local_infile)) {
      lines_.push_back("file " + printable(payload.substr(1)));
      send_file(file);
      continue;
    }
    if (starts_with(payload, marker::ok) || starts_with(payload, marker::error)) {
      flags = note_outcome(payload);
    } else {
      Reader reader(payload);
      flags = read_definitions(read_lenenc(reader));
      if ((flags & status::cursor_exists) != 0) return;
      // With classic EOFs, MySQL marks OUT parameters only ahead of their row.
      flags = (flags & status::out_parameters) | read_rows();
    }
    more = (flags & (status::more_results | status::out_parameters)) != 0;
  }
}

// Each line goes in a packet of its own, where it could be taken for a command.
void MysqlReplies::send_file(std::string_view file) {
  std::string out;
  for (const std::string& line : split(file, "\n")) sequence = write_packets(out, sequence, {line, "\n"});
  sequence = write_packets(out, sequence, "");
  socket_.write(out);
}

std::uint32_t MysqlReplies::read_prepared() {
  const std::string payload = read_payload();
  Reader reader(payload);
  if (reader.byte() != marker::ok) {
    note_outcome(payload);
    return 0;
  }
  const auto id = reader.little<std::uint32_t>();
  const auto columns = reader.little<std::uint16_t>();
  const auto parameters = reader.little<std::uint16_t>();
  lines_.push_back(fmt::format("prepared columns {} parameters {} {}", columns, parameters, printable(reader.rest())));
  read_definitions(parameters);
  read_definitions(columns);
  return id;
}

}  // namespace tidemark::differential
