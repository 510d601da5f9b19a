#include "protocol/mysql/outcome.hpp"

#include "protocol/mysql/packet.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::string_view last_gtid = "last_gtid";
constexpr std::string_view general_sqlstate = "HY000";
constexpr std::size_t sqlstate_size = 5;

enum class Tracker : std::uint8_t { variable = 0, database = 1, gtids = 3 };

struct Entry {
  Tracker tracker;
  std::string_view data;
  std::string_view bytes;  // with the type and the length
};

template <typename Visit>
void for_each_entry(std::string_view session_state, Visit visit) {
  for (Reader reader(session_state); !reader.empty();) {
    const std::string_view start = reader.rest();
    const auto tracker = static_cast<Tracker>(reader.byte());
    const std::string_view data = read_lenenc_string(reader);
    if (reader.ok()) visit(Entry{tracker, data, start.substr(0, start.size() - reader.rest().size())});
  }
}

// The string that ends the last entry for which `skip_to_value` holds.
template <typename Skip>
std::optional<std::string_view> find_value(const Ok& ok, Skip skip_to_value) {
  std::optional<std::string_view> found;
  for_each_entry(ok.session_state, [&](const Entry& entry) {
    Reader reader(entry.data);
    if (!skip_to_value(entry.tracker, reader)) return;
    const std::string_view value = read_lenenc_string(reader);
    if (reader.ok()) found = value;
  });
  return found;
}

bool skip_to_gtid(Tracker tracker, Reader& reader) {
  constexpr std::uint8_t text_encoding = 0;
  if (tracker == Tracker::gtids) return reader.byte() == text_encoding;
  return tracker == Tracker::variable && read_lenenc_string(reader) == last_gtid;
}

bool is_gtid(const Entry& entry) {
  Reader reader(entry.data);
  return skip_to_gtid(entry.tracker, reader);
}

bool is_classic_eof(bool eof, Capabilities capabilities) {
  return eof && (capabilities & capability::deprecate_eof) == 0;
}

}  // namespace

std::optional<Ok> parse_ok(std::string_view payload, Capabilities server) {
  Reader reader(payload);
  const std::uint8_t first = reader.byte();
  if (first != marker::ok && first != marker::eof) return std::nullopt;
  Ok ok{.eof = first == marker::eof};
  if (is_classic_eof(ok.eof, server)) {
    ok.warnings = reader.little<std::uint16_t>();
    ok.status = reader.little<Status>();
  } else {
    ok.affected_rows = read_lenenc(reader);
    ok.last_insert_id = read_lenenc(reader);
    ok.status = reader.little<Status>();
    ok.warnings = reader.little<std::uint16_t>();
    // Whatever the capabilities, MySQL and MariaDB give the info a length, and omit it if it is empty and last.
    if (!reader.empty()) ok.info = read_lenenc_string(reader);
    if (!reader.empty() && (ok.status & status::session_state_changed) != 0) {
      ok.session_state = read_lenenc_string(reader);
    }
  }
  if (!reader.ok()) return std::nullopt;
  return ok;
}

std::uint8_t write_ok(std::string& out, std::uint8_t sequence, const Ok& ok, Capabilities client) {
  return forward_ok(out, sequence, ok, client, ok.status, true);
}

std::uint8_t forward_ok(std::string& out, std::uint8_t sequence, const Ok& ok, Capabilities client, Status flags,
                        bool keep_gtid) {
  flags &= static_cast<Status>(~status::session_state_changed);
  PacketWriter packet(out, sequence);
  packet.byte(ok.eof ? marker::eof : marker::ok);
  if (is_classic_eof(ok.eof, client)) {
    packet.little<2>(ok.warnings).little<2>(flags);
    return packet.finish();
  }

  const auto for_each_kept = [&](auto visit) {
    if ((client & capability::session_track) == 0) return;
    for_each_entry(ok.session_state, [&](const Entry& entry) {
      if (keep_gtid || !is_gtid(entry)) visit(entry.bytes);
    });
  };
  std::size_t state_size = 0;
  for_each_kept([&](std::string_view entry) { state_size += entry.size(); });
  if (state_size > 0) flags |= status::session_state_changed;

  write_lenenc(packet, ok.affected_rows);
  write_lenenc(packet, ok.last_insert_id);
  packet.little<2>(flags).little<2>(ok.warnings);
  if (state_size > 0 || !ok.info.empty()) write_lenenc_string(packet, ok.info);
  if (state_size > 0) {
    write_lenenc(packet, state_size);
    for_each_kept([&](std::string_view entry) { packet.bytes(entry); });
  }
  return packet.finish();
}

std::string_view tracked_gtid(const Ok& ok) { return find_value(ok, skip_to_gtid).value_or(""); }

std::optional<std::string_view> tracked_variable(const Ok& ok, std::string_view name) {
  return find_value(ok, [name](Tracker tracker, Reader& reader) {
    return tracker == Tracker::variable && read_lenenc_string(reader) == name;
  });
}

std::optional<SqlError> parse_error(std::string_view payload) {
  Reader reader(payload);
  if (reader.byte() != marker::error) return std::nullopt;
  SqlError error;
  error.number = reader.little<std::uint16_t>();
  error.sqlstate = general_sqlstate;
  if (reader.rest().starts_with('#')) {
    reader.byte();
    error.sqlstate = reader.bytes(sqlstate_size);
  }
  error.message = reader.rest();
  if (!reader.ok()) return std::nullopt;
  return error;
}

std::uint8_t write_error(std::string& out, std::uint8_t sequence, const SqlError& error) {
  PacketWriter packet(out, sequence);
  packet.byte(marker::error).little<2>(error.number).byte('#');
  packet.bytes(error.sqlstate.size() == sqlstate_size ? error.sqlstate : general_sqlstate).bytes(error.message);
  return packet.finish();
}

}  // namespace tidemark::mysql
