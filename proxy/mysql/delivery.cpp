// Writes a client's command to a server, with what it depends on put in place first.
#include "protocol/sql/classifier.hpp"
#include "proxy/mysql/client.hpp"
#include "proxy/mysql/relay.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::size_t max_replayed = std::size_t{512} << 10;

Link& link_of(Pooled& connection) { return static_cast<Link&>(connection.link()); }

}  // namespace

void Client::send(Pooled& connection) {
  Link& link = link_of(connection);
  const Facts& facts = *request_.facts;
  replied_columns_.reset();
  if (command_ == Command::stmt_prepare) {
    statement_->parse_context = dispatcher_.state().knows_settings() ? dispatcher_.state().settings()->parse_context
                                                                     : Prepared::unknown_context;

    return prepare(connection, statement_, this, false);
  }
  std::uint32_t id = 0;
  if (statement_) {
    id = id_on(connection, statement_);
    if (id == 0) return prepare(connection, statement_, this, true);
  }
  if (connection.role() == Role::source) {
    if (facts.traits.uses_previous_statement && !replay_last_read(connection)) return;
    // A statement means what it meant under the database and sql_mode that it was prepared with.
    for (const auto& [key, statement] : statements_) {
      if (!facts.traits.changes_settings || command_ == Command::reset_connection) break;
      if (id_on(connection, statement) == 0 && statement->facts.kind != sql::Kind::control)
        prepare(connection, statement, nullptr, false);
    }
    sees_gtids_ =
        sees_gtids_ || facts.names_setting(link.dialect() == sql::Dialect::mysql ? "session_track_gtids"
                                                                                 : "session_track_system_variables");
    if (!request_.aside) last_read_.forget();
  } else {
    last_read_.forget();
    if (payload().size() <= max_replayed) last_read_.payload = payload();
    last_read_.statement = statement_;
    if (statement_) last_read_.types = statement_->types;
    if (last_read_.payload.empty() || facts.kind != sql::Kind::read ||
        dispatcher_.transaction().place == Transaction::Place::replica)
      last_read_.forget();
  }

  if (command_ == Command::stmt_execute) return execute(connection, id);
  statement_ ? write_with_statement_id(link.output(), payload(), id) : write_packets(link.output(), 0, payload());
  link.expect(std::make_unique<Relay>(this, connection, command_));
  if (command_ != Command::reset_connection) return;
  link.statements = {};
  link.track_gtids();
}

std::uint32_t Client::id_on(Pooled& connection, const PreparedPointer& statement) {
  if (!statement->is_shared_on(connection.role())) return statement->source_id;
  const std::uint32_t* const id = statement->shared ? link_of(connection).statements.find(statement->shared) : nullptr;
  return id == nullptr ? 0 : *id;
}

void Client::prepare(Pooled& connection, const PreparedPointer& statement, Client* waiting, bool precedes) {
  const bool shared = statement->is_shared_on(connection.role());
  if (shared && !statement->shared) {
    std::string text =
        statement->facts.controls.empty() ? statement->text : sql::without_tags(statement->text, syntax());
    statement->shared = share_statement(worker_.statements, std::move(text), statement->parse_context);
  }
  write_prepare(connection.link().output(), shared ? statement->shared->text : statement->text);
  auto relay = std::make_unique<Relay>(waiting, connection, Command::stmt_prepare, false, statement);
  if (precedes) relay->precede_request();
  connection.link().expect(std::move(relay));
}

void Client::execute(Pooled& connection, std::uint32_t id) {
  std::string& to = connection.link().output();
  for (const std::string& part : statement_->long_data) write_with_statement_id(to, part, id);
  const Execute execute = *parse_execute(payload(), statement_->parameters, capabilities_);
  write_execute(to, execute, id, statement_->types);
  connection.link().expect(std::make_unique<Relay>(this, connection, command_, execute.cursor));
}

// Warnings and row counts are the Source's to give, in any spelling, so the read that they are about runs there too.
// False if that has to be prepared first.
bool Client::replay_last_read(Pooled& connection) {
  Link& link = link_of(connection);
  if (const PreparedPointer& statement = last_read_.statement) {
    const std::uint32_t id = id_on(connection, statement);
    if (id == 0) {
      prepare(connection, statement, this, true);
      return false;
    }
    write_execute(link.output(), *parse_execute(last_read_.payload, statement->parameters, capabilities_), id,
                  last_read_.types);
    link.expect(std::make_unique<Relay>(nullptr, connection, Command::stmt_execute));
    if (statement->source_id != 0 && !statements_.contains(statement->id))
      write_close(link.output(), std::exchange(statement->source_id, 0));
  } else if (!last_read_.payload.empty()) {
    write_packets(link.output(), 0, last_read_.payload);
    link.expect(std::make_unique<Relay>(nullptr, connection, Command::query));
  }
  const bool opened =
      !last_read_.payload.empty() && !dispatcher_.next_transaction().autocommit && !dispatcher_.transaction().open();
  if (opened || last_read_.followed) link.query(opened ? "COMMIT" : "DO 0", {});
  return true;
}

// A statement may have been prepared once already, ahead of a probe that did not confirm it.
void Client::command_failed() {
  if (command_ == Command::stmt_prepare) statements_.erase(statement_->id);
}

void Client::command_finished(bool failed, std::uint64_t columns) {
  if (failed) return command_failed();
  if (command_ == Command::stmt_execute) replied_columns_ = columns;
  if (command_ == Command::stmt_prepare) {
    statements_.emplace(statement_->id, statement_);
  } else if (command_ == Command::reset_connection) {
    statements_.clear();
    last_read_.forget();
    long_data_size_ = 0;
    sees_gtids_ = false;
  } else if (command_ == Command::set_option) {
    const bool multi_statements = payload().substr(1).starts_with('\0');
    capabilities_ =
        multi_statements ? capabilities_ | capability::multi_statements : capabilities_ & ~capability::multi_statements;
    set_options_ = true;
    dispatcher_.set_capabilities(wire_format(capabilities_));
  }
}

}  // namespace tidemark::mysql
