#include "protocol/sql/statements.hpp"

#include "protocol/sql/controls.hpp"
#include "protocol/sql/references.hpp"
#include "protocol/sql/scanner.hpp"
#include "protocol/sql/settings.hpp"
#include "protocol/sql/transactions.hpp"

namespace tidemark::sql {
namespace {

bool starts_query(const Token& token) {
  switch (token.keyword) {
    case "select"_kw:
    case "with"_kw:
    case "table"_kw:
    case "values"_kw:
      return true;
    default:
      return token.type == Type::open;
  }
}

bool at_write(const Cursor& in) {
  return in.at("insert"_kw, "update"_kw, "delete"_kw, in.postgres() ? "merge"_kw : "replace"_kw);
}

// PostgreSQL's own list, from PlannedStmtRequiresSnapshot.
bool takes_snapshot(const Cursor& in) {
  return !in.at("begin"_kw, "start"_kw, "commit"_kw, "end"_kw, "rollback"_kw, "abort"_kw, "savepoint"_kw, "release"_kw,
                "lock"_kw, "set"_kw, "reset"_kw, "show"_kw, "fetch"_kw, "move"_kw, "listen"_kw, "notify"_kw,
                "unlisten"_kw, "checkpoint"_kw);
}

// Each member starts at a statement's first word, and need not reach its end.
class Dispatcher {
 public:
  Dispatcher(Cursor& in, const NameList* locals)
      : in_(in), found_(in.found()), traits_(found_.traits()), locals_(locals) {}

  Verdict run() {
    if (in_.at("select"_kw) && take_control_select(in_)) return {Kind::control, Reason::answered_here};
    if (starts_query(in_.token()) || at_write(in_)) return query();
    if (const auto verdict = in_.postgres() ? postgres_statement() : mysql_statement()) return *verdict;
    switch (in_.keyword()) {
      case "start"_kw:
        return in_.next_is("transaction"_kw) ? take_begin(in_) : Verdict{Kind::other, Reason::server_state};
      case "begin"_kw:
        return take_begin(in_);
      case "commit"_kw:
      case "rollback"_kw:
        return take_commit_or_rollback(in_);
      case "savepoint"_kw:
      case "release"_kw:
        return {Kind::other, Reason::transaction, true};
      case "create"_kw:
      case "alter"_kw:
      case "drop"_kw:
      case "rename"_kw:
        return definition();
      case "grant"_kw:
      case "revoke"_kw:
        return changes_schema();
      case "truncate"_kw:
        in_.advance();
        scan(in_, {in_.at("table"_kw) ? Scan::Start::definition : Scan::Start::target});
        return writes();
      case "explain"_kw:
        return explain();
      case "prepare"_kw:
        return prepare();
      case "call"_kw:
      case "execute"_kw:
        return procedure();
      default:
        found_.runs_unknown_code();
        traits_.changes_schema = true;
        return {};
    }
  }

 private:
  std::optional<Verdict> postgres_statement() {
    switch (in_.keyword()) {
      case "set"_kw:
        return take_postgres_set(in_);
      case "reset"_kw:
        return take_postgres_reset(in_);
      case "show"_kw:
        return take_postgres_show(in_);
      case "end"_kw:
      case "abort"_kw:
        return take_commit_or_rollback(in_);
      case "deallocate"_kw:
        return take_deallocate(in_);
      case "discard"_kw:
        return discard();
      case "copy"_kw:
        return copy();
      case "declare"_kw:
        return declare();
      case "fetch"_kw:
      case "move"_kw:
        found_.evidence().touches_data = true;
        return Verdict{Kind::source_read, Reason::cursor, true};
      case "close"_kw:
        return Verdict{Kind::other, Reason::cursor, true};
      case "return"_kw:  // the body of a SQL function
        in_.advance();
        scan(in_, {});
        return judge_query(found_);
      case "do"_kw:
        found_.runs_unknown_code();
        traits_.changes_schema = true;
        return Verdict{Kind::other, Reason::procedure};
      case "lock"_kw:
        return Verdict{Kind::other, Reason::lock};
      case "listen"_kw:
      case "load"_kw:
        traits_.leaves_state = true;
        [[fallthrough]];
      case "unlisten"_kw:
        return Verdict{Kind::other, Reason::session_state};
      case "refresh"_kw:  // it runs the view's query
        found_.runs_unknown_code();
        [[fallthrough]];
      case "notify"_kw:
      case "analyze"_kw:
      case "analyse"_kw:
      case "vacuum"_kw:
      case "cluster"_kw:
      case "reindex"_kw:
      case "checkpoint"_kw:
        return writes();
      case "comment"_kw:
      case "security"_kw:
      case "import"_kw:
      case "reassign"_kw:
        return changes_schema();
      default:
        return {};
    }
  }

  std::optional<Verdict> mysql_statement() {
    switch (in_.keyword()) {
      case "set"_kw:
        return take_mysql_set(in_, locals_);
      case "show"_kw:
        return take_mysql_show(in_);
      case "use"_kw:
        traits_.changes_settings = true;
        return Verdict{Kind::other, Reason::setting};
      case "kill"_kw:
        return take_kill(in_);
      case "do"_kw:
        in_.advance();
        scan(in_, {});
        return Verdict{Kind::other, found_.evidence().objection.value_or(Reason::procedure)};
      case "get"_kw:
        found_.apply(Call::previous_statement);
        traits_.leaves_state = true;
        return Verdict{Kind::other, Reason::session_state};
      case "deallocate"_kw:
        return Verdict{Kind::other, Reason::session_state};
      case "desc"_kw:
      case "describe"_kw:
        return explain();
      case "analyze"_kw:  // of tables or, in MariaDB, of a statement
        traits_.may_commit = true;
        return explain();
      case "handler"_kw:
        traits_.leaves_state = found_.evidence().touches_data = true;
        scan(in_, {Scan::Start::definition});
        return Verdict{Kind::source_read, Reason::cursor};
      case "xa"_kw:
        traits_.controls_transaction = traits_.may_commit = true;
        return Verdict{Kind::other, Reason::transaction};
      case "flush"_kw:
        traits_.may_commit = true;
        if (!in_.skip_to("lock"_kw, "export"_kw)) return Verdict{Kind::other, Reason::server_state};
        [[fallthrough]];
      case "lock"_kw:
      case "unlock"_kw:
        return table_locks();
      case "load"_kw:
        scan(in_, {Scan::Start::definition});
        traits_.leaves_state = traits_.leaves_state || found_.evidence().objection == Reason::session_state;
        return writes();
      case "check"_kw:
      case "checksum"_kw:
      case "optimize"_kw:
      case "repair"_kw:
        traits_.may_commit = true;
        [[fallthrough]];
      case "help"_kw:
        found_.evidence().touches_data = true;
        return Verdict{Kind::source_read, Reason::server_state};
      case "binlog"_kw:
      case "cache"_kw:
      case "change"_kw:
      case "install"_kw:
      case "purge"_kw:
      case "reset"_kw:
      case "restart"_kw:
      case "shutdown"_kw:
      case "stop"_kw:
      case "uninstall"_kw:
        traits_.may_commit = true;
        return Verdict{Kind::other, Reason::server_state};
      default:
        return {};
    }
  }

  Verdict query() {
    scan(in_, {Scan::Start::statement, Scan::Stop::never, locals_ != nullptr});
    return judge_query(found_);
  }

  Verdict writes() {
    traits_.may_commit = true;
    found_.evidence().writes = true;
    return {Kind::other, Reason::write};
  }

  Verdict changes_schema() {
    traits_.may_commit = traits_.changes_schema = found_.evidence().writes = true;
    return {Kind::other, Reason::ddl};
  }

  Verdict definition() {
    const bool creates = in_.at("create"_kw);
    // In PostgreSQL the search path, or what a view reads, can make any relation temporary.
    if (in_.postgres() || in_.at("rename"_kw) || (in_.at("drop"_kw) && in_.next_is("table"_kw, "tables"_kw))) {
      traits_.changes_temporary = true;
    }
    if (!in_.postgres() && in_.accept_pair("drop"_kw, "prepare"_kw)) return {Kind::other, Reason::session_state};
    in_.advance();
    in_.accept_pair("or"_kw, "replace"_kw);
    in_.accept("global"_kw, "local"_kw);
    const bool temporary = in_.accept("temp"_kw, "temporary"_kw);
    scan(in_, {Scan::Start::definition});
    if (!temporary) return changes_schema();
    traits_.changes_temporary = true;
    traits_.creates_temporary = traits_.creates_temporary || creates;
    return {writes().kind, Reason::ddl};
  }

  Verdict procedure() {
    const bool executes = in_.at("execute"_kw);
    found_.runs_unknown_code();
    in_.advance();
    if (in_.token().is_label()) {
      const Name name = take_reference(in_).name;
      if (executes && in_.postgres()) found_.result().prepared_name = name.name;
    }
    // MySQL can prepare any statement, DDL among them.
    if (executes && !in_.postgres()) traits_.changes_schema = traits_.controls_transaction = true;
    scan(in_, {});
    return {Kind::source_read, Reason::procedure};
  }

  Verdict prepare() {
    if (in_.postgres() && in_.accept_pair("prepare"_kw, "transaction"_kw) && in_.at(Type::string)) {
      traits_.controls_transaction = traits_.may_commit = true;
      return {Kind::other, Reason::transaction};
    }
    if (in_.postgres() && in_.at("prepare"_kw) && in_.next().is_label())
      found_.result().prepared_name = in_.next().text;
    traits_.leaves_state = true;
    return {Kind::other, Reason::procedure};
  }

  Verdict explain() {
    in_.advance();
    const auto at_statement = [this] {
      if (in_.at(Type::open)) return starts_query(in_.next());
      return starts_query(in_.token()) || at_write(in_);
    };
    while (!in_.at_end() && !at_statement()) {
      if (in_.at(Type::user_variable)) traits_.leaves_state = true;
      if (in_.postgres() && in_.at("execute"_kw, "create"_kw, "refresh"_kw)) {
        found_.runs_unknown_code();
        traits_.changes_schema = traits_.changes_schema || !in_.at("execute"_kw);
      }
      in_.advance();
    }
    scan(in_, {Scan::Start::statement});
    Evidence& evidence = found_.evidence();
    evidence.touches_data = true;
    evidence.writes = false;
    return {Kind::source_read, evidence.objection.value_or(Reason::server_state)};
  }

  Verdict copy() {
    in_.advance();
    in_.accept("binary"_kw);
    scan(in_, {in_.at(Type::open) ? Scan::Start::statement : Scan::Start::target, Scan::Stop::copy_direction});
    if (in_.accept("from"_kw)) {
      scan(in_, {Scan::Start::definition});
      return writes();
    }
    if (!in_.accept_pair("to"_kw, "stdout"_kw)) found_.object(Reason::server_state);
    return judge_query(found_);
  }

  Verdict declare() {
    bool held = false;
    while (in_.skip_to("for"_kw, "with"_kw) && !in_.accept("for"_kw)) {
      in_.advance();
      held = held || in_.at("hold"_kw);
    }
    if (held) traits_.leaves_state = true;
    const bool plain = query().kind == Kind::read;
    return {Kind::other, Reason::cursor, plain && !held};
  }

  Verdict discard() {
    const bool all = in_.next_is("all"_kw);
    traits_.changes_settings = true;
    if (all) traits_.resets_settings = traits_.deallocates_all = true;
    if (all || in_.next_is("temp"_kw, "temporary"_kw)) traits_.changes_temporary = true;
    return {Kind::other, Reason::setting};
  }

  Verdict table_locks() {
    traits_.may_commit = true;
    if (!in_.at("unlock"_kw) && !in_.next_is("table"_kw, "tables"_kw) && in_.next().is_label()) {
      traits_.leaves_state = true;  // LOCK INSTANCE FOR BACKUP
    } else if (!in_.at("unlock"_kw)) {
      traits_.locks_tables = true;
      traits_.unlocks_tables = false;
    } else if (in_.next_is("table"_kw, "tables"_kw) && in_.token().executable_comment == 0) {
      traits_.locks_tables = false;
      traits_.unlocks_tables = true;
    }
    return {Kind::other, Reason::lock};
  }

  Cursor& in_;
  Findings& found_;
  Traits& traits_;
  const NameList* locals_;
};

}  // namespace

Verdict take_statement(Cursor& in, const NameList* locals) {
  Findings& found = in.found();
  found.evidence() = {};
  const std::uint32_t first_comment = in.token().executable_comment;
  const bool snapshot = in.postgres() && takes_snapshot(in);
  bool prefixed = false;
  while (found.dialect() == Dialect::mariadb && in.at("set"_kw) && in.next_is("statement"_kw)) {
    take_set_statement_prefix(in);
    prefixed = true;
  }
  Verdict verdict = Dispatcher(in, locals).run();
  in.skip_statement();

  // If the server skips the comment, what follows it is a statement of its own.
  if (first_comment != 0 && first_comment != in.last_executable_comment()) found.give_up(Reason::not_understood);
  const bool answerable = verdict.kind >= Kind::begin && verdict.kind <= Kind::control;
  if (first_comment != 0 || (prefixed && answerable)) verdict = {Kind::other, verdict.reason};
  const Evidence& evidence = found.evidence();
  if (evidence.touches_data && !evidence.writes) found.traits().reads_data = true;
  if (snapshot && verdict.kind != Kind::control) found.traits().takes_snapshot = true;
  return verdict;
}

}  // namespace tidemark::sql
