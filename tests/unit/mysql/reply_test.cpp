#include <random>
#include <vector>

#include "protocol/mysql/answer.hpp"
#include "protocol/mysql/reply_reader.hpp"
#include "protocol/mysql/result_collector.hpp"
#include "tests/unit/mysql/wire.hpp"

namespace tidemark::mysql {
namespace {

struct Script {
  std::string name;
  Command command;
  Capabilities server;
  std::string bytes;
  // A letter a piece: opaque runs are '.', an EOF that only closes definitions is 'e'. The last piece adds '$'.
  std::string pieces;
  bool cursor = false;
};

std::string column() { return hex("03646566 00 00 00 0131 00 0c 3f00 02000000 08 8100 00 0000"); }
std::string eof(const std::string& status) { return hex("fe 0000" + status); }
std::string ok_eof(const std::string& status) { return hex("fe 00 00" + status + "0000"); }
std::string ok(const std::string& status) { return hex("00 00 00" + status + "0000"); }
std::string error() { return hex("ff 2804") + "#42000no"; }
std::string prepared(const std::string& counts) { return hex("00 09000000" + counts + "00 0000"); }

// The shapes and status flags are those of MySQL 8.4 and MariaDB 10.11.
std::vector<Script> scripts() {
  const std::string one = "\1";
  const std::string def = column();
  const std::string row = "\1a";
  const std::string binary_row = hex("00 00 05000000");
  const std::string end = eof("0200");
  const auto reply = [](std::initializer_list<std::string_view> payloads) { return packets(1, payloads); };
  using C = Command;
  return {
      {"OK", C::query, modern, reply({ok("0200")}), "O$"},
      {"error", C::query, modern, reply({error()}), "!$"},
      {"classic rows", C::query, classic, reply({one, def, end, row, hex("00"), hex("fb"), end}), ".e.E$"},
      {"rows", C::query, modern, reply({one, def, row, hex("00"), hex("fb"), ok_eof("0200")}), ".E$"},
      {"no rows", C::query, classic, reply({one, def, end, end}), ".eE$"},
      {"error after rows", C::query, modern, reply({one, def, row, error()}), ".!$"},
      {"error among definitions", C::query, classic, reply({"\2", def, error()}), ".!$"},
      {"batch", C::query, classic, reply({one, def, eof("0a00"), row, eof("0a00"), ok("0a00"), error()}), ".e.EO!$"},
      {"file", C::query, modern, reply({hex("fb") + "name", ok("0a00"), ok("0200")}), "FOO$"},
      {"prepare, nothing", C::stmt_prepare, classic, reply({prepared("0000 0000")}), "P$"},
      {"prepare, classic", C::stmt_prepare, classic, reply({prepared("0100 0200"), def, def, end, def, end}), "P.e.e$"},
      {"prepare, columns", C::stmt_prepare, classic, reply({prepared("0100 0000"), def, end}), "P.e$"},
      {"prepare", C::stmt_prepare, modern, reply({prepared("0100 0200"), def, def, def}), "P.$"},
      {"prepare, error", C::stmt_prepare, modern, reply({error()}), "!$"},
      {"classic cursor", C::stmt_execute, classic, reply({one, def, eof("6200")}), ".E$", true},
      {"cursor", C::stmt_execute, modern, reply({one, def, ok_eof("6200")}), ".E$", true},
      {"cursor declined", C::stmt_execute, classic, reply({one, def, end, binary_row, end}), ".e.E$", true},
      {"a procedure's own cursor", C::stmt_execute, classic,
       reply({one, def, eof("6a00"), binary_row, eof("6a00"), ok("6200")}), ".e.EO$", true},
      {"cursor not asked for", C::stmt_execute, classic, reply({one, def, eof("6200"), binary_row, end}), ".e.E$"},
      {"MySQL's OUT parameters", C::stmt_execute, classic, reply({one, def, eof("0a10"), binary_row, end, ok("0200")}),
       ".e.EO$"},
      {"OUT parameters", C::stmt_execute, modern, reply({one, def, binary_row, ok_eof("0a10"), ok("0200")}), ".EO$"},
      {"fetch", C::stmt_fetch, classic, reply({binary_row, binary_row, eof("4200")}), ".E$"},
      {"field list", C::field_list, modern, reply({def, def, ok_eof("0200")}), ".E$"},
      {"process list", C::process_info, modern, reply({one, def, row, ok_eof("0200")}), ".E$"},
      {"statistics", C::statistics, modern, reply({"Uptime: 4"}), ".$"},
      {"set option", C::set_option, classic, reply({end}), "E$"},
      {"ping", C::ping, modern, reply({ok("0a00")}), "O$"},
  };
}

char letter(const Piece& piece) {
  if (piece.type == Piece::Type::eof && !piece.ends_result) return 'e';
  return std::string_view(" .OE!PF?").at(static_cast<std::size_t>(piece.type));
}

// Feeds a reader as a connection would.
struct Replay {
  explicit Replay(const Script& script) : reader(script.command, script.server, script.cursor) {}

  void feed(std::string_view bytes) {
    unread += bytes;
    while (!pieces.ends_with('$') && !pieces.ends_with('?')) {
      const Piece piece = reader.next(unread);
      if (piece.type == Piece::Type::need_more) return;
      REQUIRE(piece.size <= unread.size());
      if (letter(piece) != '.' || !pieces.ends_with('.')) pieces += letter(piece);
      if (piece.last) pieces += '$';
      unread.erase(0, piece.size);
    }
  }

  ReplyReader reader;
  std::string unread;
  std::string pieces;
};

std::string pieces_of(Command command, Capabilities server, std::string_view bytes) {
  Replay replay({"", command, server, "", ""});
  replay.feed(bytes);
  return replay.pieces;
}

ResultCollector::Step collect(ResultCollector& collector, std::string_view bytes) { return collector.feed(bytes); }

}  // namespace

TEST_CASE("a reply ends at its last byte, wherever it is split") {
  const std::string next_reply = packets(1, {ok("0200")});
  for (const Script& script : scripts()) {
    CAPTURE(script.name);
    for (std::size_t split = 0; split < script.bytes.size(); ++split) {
      CAPTURE(split);
      Replay replay(script);
      replay.feed(script.bytes.substr(0, split));
      REQUIRE_FALSE(replay.pieces.ends_with('$'));
      replay.feed(script.bytes.substr(split) + next_reply);
      REQUIRE(replay.pieces == script.pieces);
      REQUIRE(replay.unread == next_reply);
    }
    Replay replay(script);
    for (const char byte : script.bytes) replay.feed({&byte, 1});
    CHECK(replay.pieces == script.pieces);
  }
}

TEST_CASE("a damaged reply is read the same way whole and byte by byte") {
  std::mt19937 random(1);
  for (const Script& script : scripts()) {
    for (int round = 0; round < 200; ++round) {
      std::string bytes = script.bytes;
      bytes[random() % bytes.size()] = hex("00 01 09 fb fc fe ff")[random() % 7];
      Replay whole(script);
      whole.feed(bytes);
      Replay dripped(script);
      for (const char byte : bytes) dripped.feed({&byte, 1});
      REQUIRE(whole.pieces == dripped.pieces);
      REQUIRE(whole.unread == dripped.unread);
    }
  }
}

TEST_CASE("a huge row streams, whatever its packets start with") {
  for (const std::size_t size : {max_payload, max_payload + 5}) {
    Replay replay({"", Command::query, modern, "", ""});
    const std::string row(size, '\xfe');
    const std::string bytes = packets(253, {"\1", column(), row});
    constexpr std::size_t chunk = 65536;
    for (std::size_t at = 0; at < bytes.size(); at += chunk) {
      CHECK(replay.reader.at_packet_boundary() == (at == 0));
      replay.feed(std::string_view(bytes).substr(at, chunk));
      REQUIRE(replay.unread.size() <= header_size);
    }
    CHECK(replay.reader.at_packet_boundary());
    CHECK(replay.reader.next_sequence() == 1);
    replay.feed(packets(1, {ok_eof("0200")}));
    CHECK(replay.pieces == ".E$");
  }
}

TEST_CASE("a reply that breaks the protocol is malformed") {
  CHECK(pieces_of(Command::query, modern, packets(1, {""})) == "?");
  CHECK(pieces_of(Command::query, modern, packets(1, {hex("00 01")})) == "?");
  CHECK(pieces_of(Command::query, modern, packets(1, {hex("ff")})) == "?");
  CHECK(pieces_of(Command::query, modern, packets(1, {hex("fc 0000")})) == "?");
  CHECK(pieces_of(Command::query, modern, packets(1, {"not a count"})) == "?");
  CHECK(pieces_of(Command::query, modern, hex("000020 01 00")) == "?");
  CHECK(pieces_of(Command::query, classic, packets(1, {"\2", column(), eof("0200")})) == ".?");
  CHECK(pieces_of(Command::query, classic, packets(1, {"\1", column(), ok("0200")})) == ".?");
  CHECK(pieces_of(Command::stmt_prepare, modern, packets(1, {ok("0200")})) == "?");
  CHECK(pieces_of(Command::ping, modern, packets(1, {hex("fb") + "name"})) == "?");
}

TEST_CASE("the rows of a batch are collected, wherever it is split") {
  const std::string bytes = packets(1, {"\2", column(), column(), eof("0a00"), hex("01 61 fb"), hex("00 00"),
                                        eof("0a00"), ok("0a00"), "\1", column(), eof("0300"), "\1z", eof("0300")});
  for (std::size_t split = 0; split < bytes.size(); ++split) {
    ResultCollector collector(classic);
    std::string_view start = std::string_view(bytes).substr(0, split);
    REQUIRE(collector.feed(start) == ResultCollector::Step::need_more);
    const std::string remainder = std::string(start) + bytes.substr(split) + "next";
    std::string_view rest = remainder;
    REQUIRE(collector.feed(rest) == ResultCollector::Step::done);
    CHECK(rest == "next");
    CHECK((collector.rows() == std::vector<Row>{{"a", std::nullopt}, {"", ""}, {"z"}}));
    CHECK(collector.status() == 3);
    CHECK_FALSE(collector.error());
  }
}

TEST_CASE("a collector tells a failed statement from a useless connection") {
  ResultCollector failed(modern);
  CHECK(collect(failed, packets(1, {"\1", column(), "\1a", ok_eof("0a00"), error()})) == ResultCollector::Step::done);
  CHECK(failed.error().value().number == 1064);
  CHECK(failed.rows().size() == 1);

  const std::pair<std::string, const char*> cases[] = {
      {packets(1, {"\1", column(), "\5a", ok_eof("0200")}), "is malformed"},
      {packets(1, {"\1", column(), "\1ab", ok_eof("0200")}), "is malformed"},
      {packets(1, {"\1", column(), std::string(200, 'x')}), "is too large"},
      {packets(1, {"\1", column(), "\xfb", "\xfb", "\xfb", "\xfb", ok_eof("0200")}), "is too large"},
      {packets(1, {hex("fb") + "name"}), "asks for a file"}};
  for (const auto& [bytes, why] : cases) {
    ResultCollector collector(modern, 200);
    CHECK(collect(collector, bytes) == ResultCollector::Step::broken);
    CHECK(collector.error().value().message.ends_with(why));
  }
}

TEST_CASE("local answers have the shape of a server's") {
  const Cell row[] = {{"a", "yes"}, {"b"}};
  for (const Capabilities client : {classic, modern}) {
    const Recipient to{client, status::in_transaction};
    const bool has_eof = client == classic;
    std::string text;
    CHECK(write_text_result(text, to, row) == (has_eof ? 7 : 6));
    ResultCollector collector(client);
    CHECK(collect(collector, text) == ResultCollector::Step::done);
    CHECK((collector.rows() == std::vector<Row>{{"yes", std::nullopt}}));
    CHECK(collector.status() == status::in_transaction);

    std::string binary;
    write_binary_result(binary, to, row);
    CHECK(
        binary.ends_with(packets(has_eof ? 5 : 4, {hex("00 08 03") + "yes", has_eof ? eof("0100") : ok_eof("0100")})));
    CHECK(pieces_of(Command::stmt_execute, client, binary) == (has_eof ? ".e.E$" : ".E$"));

    std::string prepare;
    CHECK(write_prepared(prepare, to, 9, 1, row) == (has_eof ? 7 : 5));
    CHECK(prepare.starts_with(packets(1, {prepared("0200 0100")})));
    CHECK(pieces_of(Command::stmt_prepare, client, prepare) == (has_eof ? "P.e.e$" : "P.$"));
    prepare.clear();
    write_prepared(prepare, to, 9, 0, {});
    CHECK(prepare == packets(1, {prepared("0000 0000")}));
  }
}

}  // namespace tidemark::mysql
