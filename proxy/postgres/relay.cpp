#include "proxy/postgres/relay.hpp"

#include <algorithm>

#include "proxy/postgres/client.hpp"
#include "proxy/postgres/sql_text.hpp"
#include "routing/hash.hpp"

namespace tidemark::postgres {
namespace {

using Use = Sent::Use;

bool gets_ready(char type) {
  return type == frontend::sync || type == frontend::query || type == frontend::function_call;
}

// As the server compares result types: without the tables that the columns come from.
std::uint64_t shape_of(const Message& description) {
  std::uint64_t shape = routing::stable_hash({});
  Reader in(description.body);
  for (auto columns = in.big<std::uint16_t>(); columns > 0 && in.ok(); --columns) {
    shape = routing::stable_hash(in.c_string(), shape);
    in.bytes(6);
    shape = routing::stable_hash(in.bytes(10), shape);
    in.bytes(2);
  }
  return shape | 1;
}

}  // namespace

Relay::Relay(Client& client, Pooled& connection)
    : tidemark::Relay(&client, connection), link_(static_cast<Link&>(connection.link())) {}

Client& Relay::client() { return static_cast<Client&>(*client_); }

void Relay::sent(Sent message) {
  // Where the read cannot be run again, nothing may run before its shape is known to be what the client expects.
  if (message.use == Use::check_shape && !can_retry()) {
    write_flush(output());
    holding_ = true;
    message.held_from = held_.size();
  }
  sent_.push_back(std::move(message));
}

bool Relay::has_sent(char type, const Prepared& statement) const {
  return std::ranges::any_of(
      sent_, [&](const Sent& earlier) { return earlier.type == type && earlier.statement.get() == &statement; });
}

void Relay::fail_with(const SqlError& error, bool sync) {
  own_error_ = std::make_unique<SqlError>(error);
  holding_ = false;
  sent_.resize(next_);
  write_parse(output(), {.name = "tidemark", .text = failing_sql});
  sent_.push_back({frontend::parse, Use::fail_instead});
  write_empty(output(), sync ? frontend::sync : frontend::flush);
  if (sync) sent_.push_back({frontend::sync});
}

Exchange::Step Relay::read(std::string_view& in) {
  while (next_ < sent_.size()) {
    const ReplyReader::Piece piece = reader_.next(in);
    if (piece.kind == ReplyReader::Piece::Kind::need_more) return Step::need_more;
    if (piece.kind == ReplyReader::Piece::Kind::malformed) return Step::broken;
    in.remove_prefix(piece.bytes.size());
    if (piece.kind == ReplyReader::Piece::Kind::rows) {
      reply_.returned_rows = true;
      if (client_ != nullptr) out().append(piece.bytes);
    } else if (!on_message(piece.message)) {
      return Step::broken;
    }
    if (link_.closed()) return Step::need_more;
  }
  // Without a ReadyForQuery, the implicit transaction is still open.
  if (!reply_.in_transaction) reply_.in_transaction = true;
  return Step::done;
}

void Relay::show(const Message& message) {
  if (client_ != nullptr && sent_[next_].use == Use::client) out().append(message.raw);
}

void Relay::complete() {
  if (client_ != nullptr && sent_[next_].use == Use::client &&
      !(reply_.failed && sent_[next_].type == frontend::sync)) {
    client().completed_one();
  }
  ++next_;
}

bool Relay::on_message(const Message& message) {
  Sent& sent = sent_[next_];
  switch (message.type) {
    case backend::error_response:
      return on_error(message);
    case backend::ready_for_query:
      return on_ready(message);
    case backend::notification_response:
      if (client_ != nullptr) out().append(message.raw);
      return true;
    case backend::parameter_status:
      if (const auto reported = parse_parameter_status(message.body); reported && client_ != nullptr && !can_retry()) {
        client().report(*reported, out());
      }
      return true;
    case backend::parameter_description:
      if (sent.use != Use::client) parameter_types_ = message.body;
      break;
    case backend::row_description:
    case backend::no_data:
      if (sent.type == frontend::describe) return on_description(message, sent);
      break;
    case backend::copy_in_response:
      show(message);
      on_copy_in();
      return true;
    case backend::parse_complete:
      if (sent.statement && connection_.role() == Role::source) sent.statement->on_source = true;
      [[fallthrough]];
    case backend::command_complete:
    case backend::bind_complete:
    case backend::close_complete:
    case backend::empty_query_response:
    case backend::portal_suspended:
      if (message.type == backend::command_complete && client_ != nullptr)
        client().command_completed(message.body, link_);
      show(message);
      if (!gets_ready(sent.type)) complete();
      return true;
    case backend::notice_response:
    case backend::copy_out_response:
    case backend::copy_done:
    case backend::function_call_response:
      break;
    default:
      return false;
  }
  show(message);
  return true;
}

bool Relay::on_description(const Message& message, Sent& sent) {
  show(message);
  const Use use = sent.use;
  const PreparedPointer statement = sent.statement;
  const std::uint64_t serial = sent.serial;
  complete();
  if (use == Use::client) return true;

  const std::uint64_t shape = shape_of(message);
  Link::Handle* const handle = statement->shared ? link_.statements.find(statement->shared) : nullptr;
  if (handle != nullptr && handle->serial == serial && handle->state == Link::Handle::State::parsing) {
    handle->state = Link::Handle::State::described;
    handle->shape = routing::stable_hash(parameter_types_, shape);
  }
  if (client_ == nullptr) return true;
  if (use == Use::learn_shape || statement->shape == 0) {
    statement->shape = shape;
    statement->types = parameter_types_;
  }
  if (statement->shape != shape || statement->types != parameter_types_) {
    if (connection_.role() == Role::source) client().forget_on_source(*statement);
    if (use == Use::recheck_shape) return true;
    if (!retry_on_source()) on_outdated();
  } else if (use == Use::check_shape && holding_) {
    send_held();
  }
  return true;
}

// As the server would have said, had it kept the statement since the client prepared it.
void Relay::on_outdated() {
  if (!holding_) return link_.fail(connection_error("a prepared statement's result type has changed"));
  fail_with({"0A000", 0, "cached plan must not change result type"}, sent_.back().type == frontend::sync);
  link_.stream().flush();
}

void Relay::send_held() {
  const auto gate = std::find_if(sent_.begin() + static_cast<std::ptrdiff_t>(next_), sent_.end(),
                                 [](const Sent& later) { return later.use == Use::check_shape; });
  holding_ = gate != sent_.end();
  const std::size_t end = holding_ ? gate->held_from : held_.size();
  link_.output().append(held_, held_from_, end - held_from_);
  held_from_ = end;
  link_.stream().flush();
}

bool Relay::on_error(const Message& message) {
  const std::optional<ErrorResponse> response = parse_error_response(message.body);
  if (!response) return false;
  if (response->ends_connection()) {
    link_.fail(response->error);
    return true;
  }
  for (const Sent& sent : sent_) {
    Link::Handle* const handle =
        sent.statement && sent.statement->shared ? link_.statements.find(sent.statement->shared) : nullptr;
    if (handle != nullptr) handle->state = Link::Handle::State::doubtful;
  }

  const Use use = sent_[next_].use == Use::recheck_shape ? Use::optional : sent_[next_].use;
  if (use != Use::optional) {
    reply_.failed = true;
    // A time-out or a cancel would only cost as much again.
    if (response->error.sqlstate != "57014") retry_on_source();
    if (client_ != nullptr)
      use == Use::fail_instead ? write_error_response(out(), "ERROR", *own_error_) : void(out().append(message.raw));
  }
  // The server now skips everything up to a Sync.
  const bool was_synced = sent_.back().type == frontend::sync;
  if (!gets_ready(sent_[next_].type)) {
    while (next_ < sent_.size() && sent_[next_].type != frontend::sync) ++next_;
  }
  if (use != Use::optional && std::exchange(holding_, false) && was_synced) {
    write_sync(link_.output());
    link_.stream().flush();
  }
  return true;
}

bool Relay::on_ready(const Message& message) {
  const std::optional<TransactionStatus> status = parse_ready_for_query(message.body);
  if (!status || !gets_ready(sent_[next_].type)) return false;
  link_.status = *status;
  if (sent_[next_].use != Use::optional) reply_.in_transaction = *status != TransactionStatus::idle;
  complete();
  return true;
}

void Relay::on_copy_in() {
  // Only a client can feed it, and only the Source takes it.
  if (client_ == nullptr || can_retry())
    return link_.fail(connection_error("the server asked for data that nobody sends"));
  client().start_upload();
}

}  // namespace tidemark::postgres
