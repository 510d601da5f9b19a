#include "protocol/mysql/outcome.hpp"
#include "tests/unit/mysql/wire.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::size_t no_limit = std::size_t{1} << 30;
constexpr std::string_view info = "Rows matched: 3  Changed: 3  Warnings: 0";

// As MySQL 8.4 and MariaDB 10.11 answer an UPDATE.
std::string update_ok(std::string_view state) { return hex("00 03 00 2240 0000 28").append(info).append(state); }
std::string mysql_ok() { return update_ok(hex("2b 03 29 00 27") + "64b16b2b-06ae-11f2-8fbd-02fc00000001:57"); }
std::string mariadb_ok() { return update_ok(hex("13 00 11 09") + "last_gtid" + hex("06") + "0-1-48"); }

std::string forwarded(std::string_view payload, Capabilities client, Status flags, bool keep_gtid) {
  std::string out;
  CHECK(forward_ok(out, 7, parse_ok(payload, client | classic).value(), client, flags, keep_gtid) == 8);
  return out.substr(header_size);
}

}  // namespace

TEST_CASE("a command is framed only once it is whole") {
  const std::string command = hex("03000005 616263");
  std::string scratch;
  check_truncations(command, command.size(), [&](std::string_view start) {
    const Frame found = frame(start, no_limit, scratch);
    CHECK(found.size > start.size());
    return found.state != Frame::State::need_more;
  });
  const std::string two = command + command;
  const Frame found = frame(two, 3, scratch);
  CHECK(found.state == Frame::State::complete);
  CHECK(found.size == command.size());
  CHECK(found.sequence == 5);
  CHECK(found.payload == "abc");
  CHECK(scratch.empty());
  CHECK(frame(command.substr(0, header_size), 2, scratch).state == Frame::State::too_large);
}

TEST_CASE("a payload splits at 0xFFFFFF and is joined again") {
  for (const std::size_t size : {max_payload - 1, max_payload, max_payload + 1, 2 * max_payload}) {
    CAPTURE(size);
    const std::string tail(size - 2, 'x');
    const std::size_t count = size / max_payload + 1;
    std::string out;
    CHECK(write_packets(out, 255, {"ab", "", tail}) == count - 1);
    REQUIRE(out.size() == size + count * header_size);

    std::string in_place;
    PacketWriter packet(in_place, 255);
    packet.bytes("ab").bytes(tail);
    CHECK(packet.finish() == count - 1);
    CHECK((in_place == out));

    std::string scratch;
    const Frame found = frame(out, size, scratch);
    CHECK((found.payload == "ab" + tail));
    CHECK(after(found.sequence) == count - 1);
    CHECK(frame(out, size - 1, scratch).state == Frame::State::too_large);
    out.pop_back();
    CHECK(frame(out, size, scratch).state == Frame::State::need_more);
  }
}

TEST_CASE("length-encoded integers take their shortest form") {
  const std::pair<std::uint64_t, const char*> cases[] = {
      {250, "fa"},         {251, "fcfb00"},        {65535, "fcffff"},
      {65536, "fd000001"}, {0xffffff, "fdffffff"}, {0x1000000, "fe0000000100000000"}};
  for (const auto& [value, digits] : cases) {
    std::string out;
    Writer writer(out);
    write_lenenc(writer, value);
    CHECK(out == hex(digits));
    Reader reader(out);
    CHECK(read_lenenc(reader) == value);
  }
  for (const std::string_view bad : {"\xfb", "\xff", "\xfc\x01"}) {
    Reader reader(bad);
    read_lenenc(reader);
    CHECK_FALSE(reader.ok());
  }
}

TEST_CASE("a client's file ends at its empty packet, wherever it is split") {
  const std::string file = packets(2, {hex("00000000"), "b", ""});
  const std::string bytes = file + packets(0, {"\x0e"});
  for (std::size_t split = 0; split <= bytes.size(); ++split) {
    FileFramer framer;
    const std::size_t first = framer.take(bytes.substr(0, split));
    CHECK(framer.done() == (split >= file.size()));
    CHECK(first + framer.take(bytes.substr(first)) == file.size());
    CHECK(framer.done());
    CHECK(framer.next_sequence() == 5);
  }
}

TEST_CASE("the empty packet that ends a full payload does not end a file") {
  const std::string full = packets(2, {std::string(max_payload, 'x')});
  FileFramer framer;
  CHECK(framer.take(full) == full.size());
  CHECK_FALSE(framer.done());
  CHECK(framer.take(packets(4, {""})) == header_size);
  CHECK(framer.done());
}

TEST_CASE("the GTID is found, and reaches only a client that wants it") {
  CHECK(tracked_gtid(parse_ok(mysql_ok(), modern).value()) == "64b16b2b-06ae-11f2-8fbd-02fc00000001:57");
  CHECK(tracked_gtid(parse_ok(mariadb_ok(), modern).value()) == "0-1-48");
  const std::string without_state = hex("00 03 00 0100 0000 28").append(info);
  for (const std::string& payload : {mysql_ok(), mariadb_ok()}) {
    CHECK(forwarded(payload, modern, 0x22, true) == payload);
    CHECK(forwarded(payload, modern, 0x4001, false) == without_state);
    CHECK(forwarded(payload, capability::protocol_41, 0x4001, true) == without_state);
    check_truncations(payload, 7, [](std::string_view start) {
      const std::optional<Ok> ok = parse_ok(start, modern);
      CHECK((!ok || tracked_gtid(*ok).empty()));
      return ok.has_value();
    });
  }
}

TEST_CASE("other session state stays when the GTID goes") {
  const std::string variable = hex("00 0f 0a") + "autocommit" + hex("03") + "OFF";
  const std::string database = hex("01 02 01") + "d";
  const std::string payload = hex("fe 00 00 0040 0000 00 1b") + variable + hex("03 04 00 02") + "g1" + database;
  const Ok ok = parse_ok(payload, modern).value();
  CHECK(tracked_variable(ok, "autocommit") == "OFF");
  CHECK_FALSE(tracked_variable(ok, "time_zone"));

  CHECK(forwarded(payload, modern, 0, false) == hex("fe 00 00 0040 0000 00 15") + variable + database);
}

TEST_CASE("SESSION_STATE_CHANGED without any state is cleared") {
  CHECK(forwarded(hex("00 01 00 0240 0000 00 00"), modern, 0x4002, true) == hex("00 01 00 0200 0000"));
  CHECK(forwarded(hex("fe 0300 0240"), classic, 0x4001, true) == hex("fe 0300 0100"));
}

TEST_CASE("an error is written and parsed, with or without a SQLSTATE") {
  const std::string payload = hex("ff 51c3") + "#TM001late";
  std::string out;
  CHECK(write_error(out, 1, {"TM001", 50001, "late"}) == 2);
  CHECK(out == packets(1, {payload}));
  const SqlError error = parse_error(payload).value();
  CHECK(error.number == 50001);
  CHECK(error.sqlstate == "TM001");
  CHECK(error.message == "late");
  CHECK(parse_error(hex("ff 1004") + "Too many connections").value().sqlstate == "HY000");
  CHECK_FALSE(parse_error(payload.substr(0, 6)));
  check_truncations(payload, 3, parse_error);
}

}  // namespace tidemark::mysql
