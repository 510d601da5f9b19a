#include "proxy/mysql/client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/mysql/answer.hpp"
#include "protocol/sql/ascii.hpp"
#include "proxy/mysql/link.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark::mysql {
namespace {

using sql::Kind;
using Place = Transaction::Place;

const Facts beside{.reason = Reason::server_state};
const Facts changes_settings{.reason = Reason::setting, .traits = {.changes_settings = true}};
const Facts fetches{.reason = Reason::cursor, .fits_replica_transaction = true};
const Facts unreadable{.traits = unknown_code()};

SqlError malformed() { return {"08S01", 1835, "Malformed communication packet."}; }

}  // namespace

Client::Client(Worker& worker) : tidemark::Client(worker) {}

// Drivers choose their behaviour from the greeting, so there is none until the Source has given its own.
Login* Client::login() {
  if (login_) return login_.get();
  if (!worker_.monitor.greeting()) {
    const Time now = net::Clock::now();
    if (give_up_ == Time{}) give_up_ = now + worker_.config().limits.login_time / 2;
    now < give_up_ ? worker_.room.enter(*this, give_up_) : hang_up(no_source(worker_));
    return nullptr;
  }
  Greeting greeting = *worker_.monitor.greeting();
  greeting.connection_id = id();
  login_ = std::make_unique<ClientLogin>(ClientLogin::Options{std::move(greeting), tls_use(), stream_.is_unix(),
                                                              [this](std::string_view name) -> const std::string* {
                                                                const User* const user = worker_.setup().user(name);
                                                                return user == nullptr ? nullptr : &user->password;
                                                              }});
  return login_.get();
}

void Client::look_again() {
  if (!closed()) advance_login();
}

void Client::authenticated() {
  const Hello& hello = login_->hello();
  capabilities_ = hello.capabilities;
  sequence_ = login_->next_sequence();
  statements_.clear();
  last_read_ = {};
  long_data_size_ = 0;
  sees_gtids_ = false;
  log_in({hello.user, hello.database, {}, wire_format(capabilities_), hello.collation}, hello.program_name());
}

void Client::welcome(const Profile& profile) {
  const sql::Syntax& syntax = profile.snapshot.settings->syntax;
  source_status_ = syntax.backslash_escapes ? 0 : status::no_backslash_escapes;
  if (syntax.ansi_quotes && syntax.dialect == sql::Dialect::mariadb) source_status_ |= status::ansi_quotes;
  // Some drivers learn their database from this.
  std::string state;
  if (const std::string& database = profile.snapshot.settings->database; !database.empty()) {
    constexpr std::uint8_t schema_entry = 1;
    std::string name;
    Writer inner(name);
    write_lenenc_string(inner, database);
    write_lenenc_string(Writer(state).byte(schema_entry), name);
  }
  write_ok(out(), std::exchange(sequence_, 0), {.status = session_status(), .session_state = state}, capabilities_);
  logged_in_ = true;
  welcomed();
}

sql::Syntax Client::syntax() const {
  sql::Syntax syntax = dispatcher_.state().settings()->syntax;
  syntax.backslash_escapes = (source_status_ & status::no_backslash_escapes) == 0;
  return syntax;
}

// The flags that belong to the session, as the Source would give them.
Status Client::session_status() const {
  const Transaction& transaction = dispatcher_.transaction();
  Status flags = source_status_ & (status::no_backslash_escapes | status::ansi_quotes);
  if (dispatcher_.next_transaction().autocommit) flags |= status::autocommit;
  if (transaction.place == Place::source)
    return flags | (source_status_ & (status::in_transaction | status::in_read_only_transaction));
  if (transaction.open()) flags |= status::in_transaction;
  if (transaction.open() && transaction.read_only(*dispatcher_.state().settings()))
    flags |= status::in_read_only_transaction;
  return flags;
}

void Client::forward(const Piece& outcome, Role from, std::uint64_t columns, std::string& to) {
  constexpr Status of_transaction = status::in_transaction | status::in_read_only_transaction;
  constexpr Status of_session =
      of_transaction | status::autocommit | status::no_backslash_escapes | status::ansi_quotes;
  const Place place = dispatcher_.transaction().place;
  Ok ok = outcome.ok;
  Status flags = ok.status;
  if (from == Role::source) {
    source_status_ = flags;
    const bool commits = (flags & status::autocommit) != 0 && !dispatcher_.next_transaction().autocommit;
    if ((place == Place::deferred || place == Place::replica) && !commits && command_ != Command::reset_connection) {
      flags = static_cast<Status>(flags | (session_status() & of_transaction));
    }

  } else {
    const bool ended = place == Place::replica && (flags & status::in_transaction) == 0;
    flags = static_cast<Status>((flags & ~of_session) | (session_status() & ~(ended ? of_transaction : 0)));
    ok.session_state = {};
  }
  // It is news to the client or not, whatever this connection had prepared.
  if (command_ == Command::stmt_execute && statement_->facts.kind == Kind::read) {
    flags = static_cast<Status>((flags & ~status::metadata_changed) |
                                (columns != statement_->columns ? status::metadata_changed : 0));
  }
  if (statement_) statement_->cursor = (flags & status::cursor_exists) != 0 ? std::optional(from) : std::nullopt;
  forward_ok(to, outcome.sequence, ok, capabilities_, flags, sees_gtids_);
}

std::string_view Client::payload() {
  if (!joined_.empty()) return joined_;
  return frame(input(), SIZE_MAX, joined_).payload;
}

bool Client::next_request() {
  const Frame next = frame(input(), worker_.config().limits.statement_size, joined_);
  if (next.state == Frame::State::need_more) return false;
  sequence_ = after(next.sequence);
  if (next.state == Frame::State::too_large) {
    hang_up({"08S01", 1153, "tidemark: a command from the client is larger than limits.statement_size"});
    return false;
  }
  command_ = command_of(next.payload);
  take_command(next.payload, next.size);
  return true;
}

void Client::take_command(std::string_view payload, std::size_t size) {
  switch (command_) {
    case Command::query:
      return take_query(payload, size);
    case Command::stmt_prepare:
      return take_prepare(payload, size);
    case Command::stmt_execute:
    case Command::stmt_send_long_data:
    case Command::stmt_close:
    case Command::stmt_reset:
    case Command::stmt_fetch:
      return take_statement_command(payload, size);
    case Command::quit:
      return close();
    case Command::change_user:
      login_->change_user(payload, static_cast<std::uint8_t>(sequence_ - 1));
      stream_.consume(size);
      joined_ = {};
      return log_in_again();
    case Command::process_kill: {
      Reader in(payload.substr(1));
      const auto target = in.little<std::uint32_t>();
      if (kill(target, false, size)) return;
      break;
    }
    case Command::ping:
      if (dispatcher_.source() == nullptr) return reply_now(std::nullopt, size);
      break;
    case Command::reset_connection:
      dispatcher_.resetting();
      [[fallthrough]];
    case Command::init_db:
      return submit(request_ = {.facts = &changes_settings, .aside = true}, size);
    case Command::field_list:
    case Command::statistics:
    case Command::process_info:
    case Command::set_option:
    case Command::debug:
      break;
    case Command::refresh:
      return submit(request_ = {.facts = &unreadable}, size);
    default:
      return reply_now(
          SqlError{"08S01", 1047, fmt::format("tidemark: command {} is not supported", static_cast<int>(command_))},
          size);
  }
  submit(request_ = {.facts = &beside, .aside = true}, size);
}

void Client::take_query(std::string_view payload, std::size_t size) {
  const std::optional<std::string_view> text = query_text(payload, capabilities_);
  if (!text) return submit(request_ = {.facts = &unreadable}, size);
  classify(*text, syntax(), facts_);
  if (facts_.kind == Kind::kill && kill(facts_.kill_id, facts_.kill_query_only, size)) return;
  submit(request_ = {.facts = &facts_, .here = dispatcher_.answers_here(facts_)}, size);
}

bool Client::any_text(const std::function<bool(std::string_view)>& test) {
  if (statement_) return test(statement_->text);
  return command_ == Command::query && !input().empty() && test(query_text(payload(), capabilities_).value_or(""));
}

void Client::reconsider() {
  if (command_ == Command::query && request_.facts == &facts_)
    classify(*query_text(payload(), capabilities_), syntax(), facts_);
  if (command_ != Command::stmt_prepare) return;
  classify(statement_->text, syntax(), statement_->facts);
  // The capture has replaced the row count of the statement that called for it.
  last_read_.followed = last_read_.followed || last_read_.payload.empty();
}

void Client::take_prepare(std::string_view payload, std::size_t size) {
  if (statements_.size() >= worker_.config().limits.prepared_statements) {
    return reply_now(
        SqlError{"42000", 1461, "tidemark: this connection has limits.prepared_statements prepared statements"}, size);
  }
  statement_ = std::make_shared<Prepared>();
  do {
    statement_->id = ++last_id_;
  } while (last_id_ == 0 || statements_.contains(last_id_));
  statement_->text = payload.substr(1);
  classify(statement_->text, syntax(), statement_->facts);
  submit(request_ = {.facts = &statement_->facts, .here = statement_->facts.kind == Kind::control, .prepares = true},
         size);
}

void Client::take_statement_command(std::string_view payload, std::size_t size) {
  const std::optional<std::uint32_t> id = statement_id_of(payload);
  const auto found = statements_.find(id.value_or(0));
  if (found == statements_.end()) {
    const std::string_view handler = syntax().dialect == sql::Dialect::mysql ? "mysql_stmt_precheck"
                                     : command_ == Command::stmt_execute     ? "mysqld_stmt_execute"
                                     : command_ == Command::stmt_fetch       ? "mysqld_stmt_fetch"
                                                                             : "mysqld_stmt_reset";
    return reply_now(
        id ? SqlError{"HY000", 1243, fmt::format("Unknown prepared statement handler ({}) given to {}", *id, handler)}
           : malformed(),
        size);
  }
  statement_ = found->second;
  if (command_ == Command::stmt_execute) return take_execute(payload, size);
  if (command_ == Command::stmt_send_long_data) {
    long_data_size_ += size + sizeof(std::string);
    if (long_data_size_ > worker_.config().limits.statement_size) {
      return hang_up(
          {"08S01", 1153, "tidemark: the long data of prepared statements is larger than limits.statement_size"});
    }
    statement_->long_data.emplace_back(payload);
    return reply_now(std::nullopt, size);
  }
  if (command_ != Command::stmt_fetch) drop_long_data(*statement_);
  if (command_ == Command::stmt_close) {
    if (statement_->source_id != 0) {
      write_close(dispatcher_.source()->link().output(), std::exchange(statement_->source_id, 0));
      dispatcher_.source()->link().stream().flush_soon();
    }
    statements_.erase(found);
  } else if (statement_->cursor == Role::replica && dispatcher_.transaction().place == Place::replica) {
    return submit(request_ = {.facts = &fetches}, size);
  } else if (statement_->source_id != 0 || statement_->cursor == Role::source) {
    return submit(request_ = {.facts = &fetches, .aside = true}, size);
  } else if (command_ == Command::stmt_fetch) {
    return reply_now(SqlError{"HY000", 1421, fmt::format("The statement ({}) has no open cursor.", *id)}, size);
  }
  reply_now(std::nullopt, size);
}

void Client::drop_long_data(Prepared& statement) {
  for (const std::string& part : std::exchange(statement.long_data, {})) {
    long_data_size_ -= std::min(long_data_size_, part.size() + header_size + sizeof(std::string));
  }
}

void Client::take_execute(std::string_view payload, std::size_t size) {
  const std::optional<Execute> execute = parse_execute(payload, statement_->parameters, capabilities_);
  if (!execute) return reply_now(malformed(), size);
  if (!execute->types.empty()) statement_->types = execute->types;
  request_ = {.facts = &statement_->facts, .parse_context = statement_->parse_context};
  // Without types of its own it would be run with those of whoever used the statement last.
  const bool untyped = statement_->parameters > 0 && statement_->types.empty();
  if (execute->cursor || statement_->cursor) request_.source_only = Reason::cursor;
  if (!statement_->long_data.empty() || untyped) request_.source_only = Reason::session_state;

  const std::vector<Control>& controls = statement_->facts.controls;
  if (std::ranges::any_of(controls, [](const Control& control) { return control.parameter != 0; })) {
    facts_ = statement_->facts;
    request_.facts = &facts_;
    for (Control& control : facts_.controls) {
      if (control.parameter == 0) continue;
      const auto value = parameter_text(*execute, statement_->types, static_cast<std::uint16_t>(control.parameter - 1));
      if (!value || !statement_->long_data.empty()) control.action = sql::Control::Action::set_computed;
      control.value = value ? value->text : "";
    }
  }
  request_.here = dispatcher_.answers_here(*request_.facts);
  submit(request_, size);
}

// False if the id is the Source's own, and none of Tidemark's clients has it.
bool Client::kill(std::uint64_t id, bool query_only, std::size_t size) {
  std::optional<Registry::Entry> target = worker_.registry().find(id);
  if (!target && id >= Registry::first_id && id <= Registry::last_id) {
    reply_now(SqlError{"HY000", 1094, fmt::format("Unknown thread id: {}", id)}, size);
    return true;
  }
  if (target && target->user != dispatcher_.user()) {
    reply_now(SqlError{"HY000", 1095, fmt::format("You are not owner of thread {}", id)}, size);
    return true;
  }
  if (!target) target = worker_.registry().find_by_server_thread(id);
  if (!target || target->user != dispatcher_.user()) return false;
  if (target->id == this->id()) {
    reply_now(SqlError{"70100", 1317, "Query execution was interrupted"}, size);
    if (!query_only) close();
    return true;
  }
  hold_requests(true);
  const auto stop = [query_only](tidemark::Client& other, std::function<void()> done) {
    query_only ? other.dispatcher().cancel(std::move(done)) : other.terminate(std::move(done));
  };
  worker_.with_client(*target, stop, while_open([this, size] {
    reply_now(std::nullopt, size);
    hold_requests(false);
  }));
  return true;
}

void Client::reply_now(const std::optional<SqlError>& error, std::size_t size) {
  if (has_reply(command_)) {
    error ? write_error(out(), sequence_, *error)
          : write_ok(out(), sequence_, {.status = session_status()}, capabilities_);
  }
  conclude();
  stream_.consume(size);
  stream_.flush();
}

void Client::answer(std::span<const std::optional<std::string>> values, bool /*transaction_had_failed*/) {
  const Facts& facts = *request_.facts;
  std::vector<Cell> row;
  std::uint16_t parameters = 0;
  for (const Control& control : facts.controls) {
    parameters = std::max(parameters, control.parameter);
    if (control.action != sql::Control::Action::show) continue;
    const std::optional<std::string>& value = values[row.size()];
    row.push_back({sql::strip_quotes(control.column),
                   value && !value->empty() ? std::optional<std::string_view>(*value) : std::nullopt});
  }
  last_read_.followed = last_read_.followed || facts.kind != Kind::control;
  const Recipient to{capabilities_, session_status(), sequence_};
  if (command_ == Command::stmt_prepare) {
    statement_->parameters = parameters;
    statements_.emplace(statement_->id, statement_);
    write_prepared(out(), to, statement_->id, parameters, row);
  } else if (row.empty()) {
    write_ok(out(), sequence_, {.status = to.status}, capabilities_);
  } else {
    (command_ == Command::query ? write_text_result : write_binary_result)(out(), to, row);
  }
}

bool Client::refuse(const SqlError& error, Pooled* /*transaction*/) {
  replied_columns_.reset();
  command_failed();
  write_error(out(), sequence_, error);
  return true;
}

// A driver takes any error packet to mean that the statement failed, and a closed connection to mean that it cannot
// tell.
void Client::write_fatal(const SqlError& why) {
  const bool source_just_closed = why.sqlstate == "08006" && logged_in_;
  if (why.sqlstate != outcome_unknown_state && !source_just_closed) write_error(out(), sequence_, why);
}

bool Client::upload(std::string_view& in, std::string& to) {
  const std::size_t size = file_.take(in);
  to.append(in.substr(0, size));
  in.remove_prefix(size);
  return !file_.done();
}

bool Client::conclude() {
  if (statement_ && command_ == Command::stmt_execute) {
    drop_long_data(*statement_);
    statement_->columns = std::exchange(replied_columns_, std::nullopt).value_or(statement_->columns);
  }
  statement_.reset();
  sequence_ = 0;
  if (!joined_.empty()) std::string().swap(joined_);
  return true;
}

bool Client::needs_source_connection() const {
  return sees_gtids_ || set_options_ || std::ranges::any_of(statements_, [&](const auto& entry) {
           const Prepared& statement = *entry.second;
           return statement.cursor || statement.parse_context != dispatcher_.state().settings()->parse_context;
         });
}

void Client::vacate(tidemark::Link& source, bool wrote) {
  for (const auto& [id, statement] : statements_) {
    if (statement->source_id != 0) write_close(source.output(), statement->source_id);
  }
  if (wrote) source.prelude("DO LAST_INSERT_ID(0)");
}

void Client::source_detached() {
  for (const auto& [id, statement] : statements_) {
    statement->source_id = 0;
    statement->cursor.reset();
  }
  if (last_read_.statement) last_read_.statement->source_id = 0;
}

}  // namespace tidemark::mysql
