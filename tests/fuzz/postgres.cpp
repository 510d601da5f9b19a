// PostgreSQL after login. Input: the side, a byte of choices, then the peer's bytes.
#include <array>

#include "protocol/bytes.hpp"
#include "protocol/postgres/reply_reader.hpp"
#include "proxy/postgres/batch.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

using namespace postgres;
using namespace std::string_literals;

enum Side : char { client, server, sides };

// A statement's length stands for its kind. The classifier has a target of its own.
struct KindByLength final : Batch::Context {
  void classify(std::string_view text, Facts& facts) override {
    facts = {.kind = static_cast<sql::Kind>(text.size() % (static_cast<std::size_t>(sql::Kind::other) + 1))};
    if (facts.kind != sql::Kind::control) return;
    facts.controls.push_back({sql::Control::Setting::session, sql::Control::Action::set, false, true, 1, {}, {}});
  }
  bool answers_here(const Facts& facts) const override { return facts.kind >= sql::Kind::begin; }
  std::uint64_t parse_context() const override { return 0; }
};

void remember(const Item& item, std::string_view input, Statements& known) {
  if (item.type == frontend::parse) known.add(item.statement);
  if (item.type != frontend::bind) return;
  const Bind bind = *parse_bind(item.body(input));
  known.bind(bind.portal, item.statement);
  for (std::size_t index = 0; index < 3; ++index) {
    const std::optional<BindParameter> parameter = bind_parameter(bind, index);
    if (parameter && parameter->value) expect(is_within(*parameter->value, input), "a parameter is in its message");
    bind_result_format(bind, index);
  }
}

void read_requests(std::string_view input, std::uint8_t bits) {
  const Batch::Situation situation{.open_on_source = (bits & 1) != 0,
                                   .in_transaction = (bits & 2) != 0,
                                   .transaction_on_replica = (bits & 4) != 0,
                                   .prepares_in_sql = (bits & 8) != 0,
                                   .size_limit = max_message_size};
  KindByLength context;
  Statements known;
  for (Batch batch; batch.read(input, known, context, situation) == Batch::Status::ready; batch.clear()) {
    expect(!batch.items().empty() && batch.size() <= input.size(), "a request is part of what has arrived");
    for (const Item& item : batch.items()) remember(item, input, known);
    input.remove_prefix(batch.size());
  }
}

// The types of the messages that are not rows.
std::string read_replies(Arrivals peer) {
  using Kind = ReplyReader::Piece::Kind;
  std::string types;
  for (ReplyReader reader;;) {
    const ReplyReader::Piece piece = reader.next(peer.unread);
    if (piece.kind == Kind::malformed || (piece.kind == Kind::need_more && !peer.more())) return types;
    if (piece.kind == Kind::need_more) continue;
    expect(!piece.bytes.empty() && is_within(piece.bytes, peer.unread), "a piece is part of what has arrived");
    peer.unread.remove_prefix(piece.bytes.size());
    if (piece.kind != Kind::message) continue;
    types += piece.message.type;
    parse_error_response(piece.message.body);
    parse_parameter_status(piece.message.body);
    parse_command_complete(piece.message.body);
    parse_ready_for_query(piece.message.body);
    parse_backend_key(piece.message.body);
  }
}

}  // namespace

void run(std::string_view input) {
  Reader in(input);
  const int side = in.byte() % sides;
  const std::uint8_t bits = in.byte();
  if (side == client) return read_requests(in.rest(), bits);
  parse_data_row(frame(in.rest()).message.body);
  expect(read_replies({in.rest(), 0}) == read_replies({in.rest(), bits}), "messages do not depend on how they arrive");
}

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const std::string_view text : {"r", "end;;", "set_config", "copy t from"}) {
    std::string& out = all.emplace_back(std::string{client, static_cast<char>(text.size())});
    write_parse(out, {"s", text});
    write_describe(out, {Target::Kind::statement, "s"});
    write_bind(out, {"p", "s", "\0\1\0\0\0\2\0\0\0\1v\xff\xff\xff\xff\0\1\0\1"s});
    write_describe(out, {Target::Kind::portal, "p"});
    write_execute(out, {"p", 1});
    write_flush(out);
    write_close(out, {Target::Kind::portal, "p"});
    write_sync(out);
    write_query(out, text);
  }
  std::string& out = all.emplace_back(std::string{server, 3});
  write_data_row(out, std::array<std::optional<std::string_view>, 2>{"one", std::nullopt});
  write_command_complete(out, "SELECT 1");
  write_error_response(out, "ERROR", {"42601", 0, "no"});
  write_parameter_status(out, {"TimeZone", "UTC"});
  write_backend_key(out, {1, 2});
  write_ready_for_query(out, TransactionStatus::idle);
  return all;
}

}  // namespace tidemark::fuzz
