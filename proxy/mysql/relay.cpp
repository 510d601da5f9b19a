#include "proxy/mysql/relay.hpp"

#include "protocol/mysql/command.hpp"
#include "proxy/mysql/client.hpp"
#include "routing/position_text.hpp"

namespace tidemark::mysql {
namespace {

// Killed, or past its time limit: running it again would only cost as much again.
bool is_interruption(std::uint16_t number) { return number == 1317 || number == 1969 || number == 3024; }

// The server is about to close the connection.
bool is_farewell(std::uint16_t number) { return number == 1053 || number == 1927 || number == 4031; }

}  // namespace

Relay::Relay(Client* client, Pooled& connection, Command command, bool cursor, PreparedPointer preparing)
    : tidemark::Relay(client, connection),
      link_(static_cast<Link&>(connection.link())),
      reader_(command, link_.capabilities(), cursor),
      preparing_(std::move(preparing)) {}

Client& Relay::client() { return static_cast<Client&>(*client_); }

Exchange::Step Relay::read(std::string_view& in) {
  for (;;) {
    const Piece piece = reader_.next(in);
    const std::string_view raw = in.substr(0, piece.size);
    in.remove_prefix(piece.size);
    switch (piece.type) {
      case Piece::Type::need_more:
        return Step::need_more;
      case Piece::Type::malformed:
        return Step::broken;
      case Piece::Type::opaque:
        if (!std::exchange(reply_.returned_rows, true)) {
          Reader count(raw);
          read_header(count);
          columns_ = read_lenenc(count);
        }
        if (shown()) out().append(raw);
        break;
      case Piece::Type::ok:
      case Piece::Type::eof:
        on_outcome(piece);
        break;
      case Piece::Type::error:
        if (!on_error(piece, raw)) return Step::broken;
        break;
      case Piece::Type::prepare_ok:
        if (!on_prepared(piece)) return Step::broken;
        break;
      case Piece::Type::local_infile:
        // The file is the client's to send. A Replica has no business asking for one.
        if (!shown() || connection_.role() != Role::source) return Step::broken;
        out().append(raw);
        client().start_upload();
        break;
    }
    if (link_.closed()) return Step::need_more;
    if (piece.last) return Step::done;
  }
}

void Relay::on_outcome(const Piece& piece) {
  const Ok& ok = piece.ok;
  link_.status = ok.status;
  if (!shown()) return;
  if (piece.ends_result || piece.last) {
    reply_.in_transaction = (ok.status & status::in_transaction) != 0;
    reply_.autocommit = (ok.status & status::autocommit) != 0;
  }
  if (!ok.session_state.empty() && connection_.role() == Role::source) {
    const auto parse =
        link_.dialect() == sql::Dialect::mysql ? routing::parse_mysql_gtids : routing::parse_mariadb_gtids;
    reply_.gtid = parse(tracked_gtid(ok)).value_or(routing::Position());
    // A trigger that the catalog may not see can set these, and servers report them by default.
    reply_.changed_settings =
        reply_.changed_settings || tracked_variable(ok, "time_zone") || tracked_variable(ok, "character_set_results");
  }
  client().forward(piece, connection_.role(), columns_, out());
}

bool Relay::on_error(const Piece& piece, std::string_view raw) {
  const std::optional<SqlError> error = parse_error(piece.payload);
  if (!error) return false;
  if (is_farewell(error->number)) {
    link_.fail(*error);
    return true;
  }
  reply_.failed = true;
  reply_.in_transaction.reset();
  if (!is_interruption(error->number)) retry_on_source();
  if (client_ == nullptr) return true;
  precedes_ ? void(write_error(out(), client().reply_sequence(), *error)) : void(out().append(raw));
  return true;
}

bool Relay::on_prepared(const Piece& piece) {
  std::optional<PrepareOk> prepared = parse_prepare_ok(piece.payload);
  if (!prepared || !preparing_) return false;
  if (!preparing_->is_shared_on(connection_.role())) {
    preparing_->source_id = prepared->statement_id;
  } else if (const auto evicted = link_.statements.put(preparing_->shared, prepared->statement_id)) {
    write_close(link_.output(), *evicted);
    link_.stream().flush_soon();
  }
  if (!shown()) return true;
  preparing_->parameters = prepared->parameters;
  preparing_->columns = prepared->columns;
  prepared->statement_id = preparing_->id;
  write_prepare_ok(out(), piece.sequence, *prepared);
  return true;
}

void Relay::finish() {
  if (client_ == nullptr) return;
  if (!precedes_ || reply_.failed) {
    client().command_finished(reply_.failed, columns_);
    return tidemark::Relay::finish();
  }
  Client& waiting = client();
  detach();
  waiting.send(connection_);
  link_.stream().flush_soon();
}

}  // namespace tidemark::mysql
