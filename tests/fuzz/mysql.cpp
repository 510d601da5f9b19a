// MySQL after login. Input: the side, the wire format, a command, how many bytes arrive at a time, then the peer's
// bytes.
#include <array>

#include "protocol/mysql/answer.hpp"
#include "protocol/mysql/command.hpp"
#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/reply_reader.hpp"
#include "protocol/mysql/result_collector.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

using namespace mysql;
using namespace std::string_literals;

enum class Side : std::uint8_t { command, file, reply, own_reply, count };

Capabilities wire(std::uint8_t bits) {
  return capability::protocol_41 | (bits & 1 ? capability::deprecate_eof : 0) |
         (bits & 2 ? capability::session_track : 0) | (bits & 4 ? capability::query_attributes : 0);
}

void read_command(std::string_view bytes, Capabilities client, std::uint16_t parameters) {
  std::string scratch;
  const Frame command = frame(bytes, max_whole_payload, scratch);
  const std::string_view payload = command.state == Frame::State::complete ? command.payload : bytes;
  if (const auto text = query_text(payload, client)) expect(is_within(*text, payload), "a query is in its packet");
  std::string out;
  if (statement_id_of(payload)) write_with_statement_id(out, payload, 7);
  const std::optional<Execute> execute = parse_execute(payload, parameters, client);
  if (!execute) return;
  std::string remembered;
  for (std::uint16_t index = 0; index < parameters; ++index)
    remembered += execute->named_types ? "\xfe\0\0"s : "\xfe\0"s;
  for (std::uint16_t index = 0; index <= parameters; ++index) parameter_text(*execute, remembered, index);
  write_execute(out, *execute, 7, remembered);
}

void read_file(Arrivals peer) {
  for (FileFramer file; !file.done() && peer.more();) {
    const std::size_t taken = file.take(peer.unread);
    expect(taken <= peer.unread.size(), "a file takes only what has arrived");
    peer.unread.remove_prefix(taken);
  }
}

void look_into(const Piece& piece, Capabilities server) {
  if (piece.type == Piece::Type::error) parse_error(piece.payload);
  if (piece.type == Piece::Type::prepare_ok) parse_prepare_ok(piece.payload);
  if (piece.type != Piece::Type::ok && piece.type != Piece::Type::eof) return;
  expect(is_within(tracked_gtid(piece.ok), piece.payload), "a GTID is in its packet");
  tracked_variable(piece.ok, "autocommit");

  std::string out;
  forward_ok(out, piece.sequence, piece.ok, server, piece.ok.status);
  expect(parse_ok(std::string_view(out).substr(header_size), server).has_value(), "a forwarded OK can be read");
}

std::optional<std::size_t> reply_size(Arrivals peer, Command command, Capabilities server, bool cursor) {
  ReplyReader reader(command, server, cursor);
  for (std::size_t size = 0;;) {
    const Piece piece = reader.next(peer.unread);
    if (piece.type == Piece::Type::malformed) return std::nullopt;
    if (piece.type == Piece::Type::need_more) {
      if (!peer.more()) return std::nullopt;
      continue;
    }
    expect(piece.size > 0 && piece.size <= peer.unread.size(), "a piece is part of what has arrived");
    look_into(piece, server);
    peer.unread.remove_prefix(piece.size);
    size += piece.size;
    if (piece.last) return size;
  }
}

void collect(Arrivals peer, Capabilities server) {
  ResultCollector collector(server, max_whole_payload);
  auto step = ResultCollector::Step::need_more;
  while (step == ResultCollector::Step::need_more && peer.more()) step = collector.feed(peer.unread);
  if (step == ResultCollector::Step::broken) expect(collector.error().has_value(), "a broken reply says why");
}

}  // namespace

void run(std::string_view input) {
  Reader in(input);
  const auto side = static_cast<Side>(in.byte() % static_cast<int>(Side::count));
  const std::uint8_t format = in.byte();
  const std::uint8_t command = in.byte();
  const std::uint8_t step = in.byte();
  if (side == Side::command) return read_command(in.rest(), wire(format), command);
  if (side == Side::file) return read_file({in.rest(), step});
  if (side == Side::own_reply) return collect({in.rest(), step}, wire(format));
  const auto size = [&](std::size_t at_a_time) {
    return reply_size({in.rest(), at_a_time}, static_cast<Command>(command), wire(format), (format & 8) != 0);
  };
  expect(size(0) == size(step), "where a reply ends does not depend on how it arrives");
}

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  constexpr std::array row{Cell{"a", "one"}, Cell{"b"}};
  for (const std::uint8_t format : {std::uint8_t{2}, std::uint8_t{15}}) {
    const auto seed = [&](Side side, Command command) -> std::string& {
      Writer(all.emplace_back()).byte(static_cast<std::uint8_t>(side)).byte(format);
      Writer(all.back()).byte(static_cast<std::uint8_t>(command)).byte(3);
      return all.back();
    };
    const Recipient to{wire(format), status::autocommit};
    write_query(seed(Side::command, Command::sleep), "SELECT 1", to.capabilities);
    write_packets(seed(Side::command, Command::sleep), 0, "\3\1\1\0\1\xfe\0\1k\1vSELECT 1"s);
    write_packets(seed(Side::command, Command{2}), 0, "\x17\1\0\0\0\0\1\0\0\0\0\1\xfe\0\3\0\2hi\7\0\0\0"s);
    write_packets(seed(Side::command, Command{1}), 0, "\x17\1\0\0\0\x08\1\0\0\0\1\0\1\xfe\0\0\2hi"s);
    seed(Side::file, Command::sleep) += "\2\0\0\2a\n\0\0\0\3"s;
    for (const Side side : {Side::reply, Side::own_reply}) {
      write_text_result(seed(side, Command::query), to, row);
      write_error(seed(side, Command::query), 1, {"42000", 1064, "no"});
      const std::string state = "\0\x0e\12autocommit\2ON\1\2\1d\3\7\0\5u:1-2"s;
      const Ok ok{.status = status::more_results, .info = "1 row", .session_state = state};
      std::string& batch = seed(side, Command::query);
      write_text_result(batch, {to.capabilities, 0, write_ok(batch, 1, ok, to.capabilities)}, row);
    }
    write_binary_result(seed(Side::reply, Command::stmt_execute), to, row);
    write_binary_result(seed(Side::reply, Command::stmt_fetch), to, row);
    write_prepared(seed(Side::reply, Command::stmt_prepare), to, 1, 2, row);
    write_packets(seed(Side::reply, Command::query), 1, "\xfb/file");
    write_packets(seed(Side::reply, Command::statistics), 1, "Uptime: 1");
  }
  return all;
}

}  // namespace tidemark::fuzz
