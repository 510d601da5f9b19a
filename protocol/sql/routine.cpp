#include "protocol/sql/routine.hpp"

#include "protocol/sql/references.hpp"
#include "protocol/sql/scanner.hpp"
#include "protocol/sql/statements.hpp"

namespace tidemark::sql {
namespace {

// Reads a body as a flat run of pieces: `IF x THEN`, `ELSE`, `END IF`, a statement. The server has checked the nesting.
class Routine {
 public:
  explicit Routine(Cursor& in) : in_(in), found_(in.found()), postgres_(in.postgres()) {}

  Verdict run() {
    while (!in_.at(Type::end)) {
      if (in_.accept(Type::semicolon)) continue;
      found_.evidence() = {};
      piece();
      const Evidence& evidence = found_.evidence();
      if (!objection_) objection_ = evidence.objection;
      if (evidence.touches_data && !evidence.writes) found_.traits().reads_data = true;
    }
    if (objection_) return {Kind::source_read, *objection_};
    return {Kind::read, found_.traits().reads_data ? Reason::plain_read : Reason::no_data};
  }

 private:
  // Passes at least one token.
  void piece() {
    if (label()) return;
    if (in_.accept("begin"_kw)) {
      // The body of a SQL function has no variables.
      in_block_ = in_block_ || !(postgres_ && in_.accept("atomic"_kw));
      in_.accept_pair("not"_kw, "atomic"_kw);
      declaring_ = false;
    } else if (declaring_) {
      if (!in_.accept("declare"_kw)) postgres_declaration();
    } else if (postgres_ && in_.token().is_name() &&
               in_.next_is(Type::assign, Type::equals, Type::dot, Type::open_other)) {
      in_.advance();
      expression();
    } else if (!control_flow() && !(postgres_ ? postgres_piece() : mysql_piece())) {
      statement();
    }
  }

  bool label() {
    if (!postgres_) return in_.token().is_name() && in_.accept_pair(in_.token().type, ':');
    if (in_.accept_pair('<', '<')) {
      in_.advance();
      if (!in_.accept_pair('>', '>')) found_.give_up(Reason::not_understood);
      return true;
    }
    if (!in_.accept_pair('#', Type::word)) return false;  // #variable_conflict use_column
    in_.advance();
    return true;
  }

  bool control_flow() {
    switch (in_.keyword()) {
      case "if"_kw:
      case "elsif"_kw:
      case "elseif"_kw:
      case "when"_kw:
      case "while"_kw:
      case "case"_kw:
        in_.advance();
        break;
      case "for"_kw:
      case "foreach"_kw:
        in_.skip_to("in"_kw);
        in_.accept("in"_kw);
        if (!in_.next_is(Type::open)) in_.accept("reverse"_kw);
        break;
      case "else"_kw:
      case "loop"_kw:
      case "repeat"_kw:
        in_.advance();
        return true;
      case "end"_kw:
        end();
        return true;
      case "return"_kw:
        in_.advance();
        if (postgres_) in_.accept("next"_kw, "query"_kw);
        expression();
        return true;
      default:
        return false;
    }
    expression(Scan::Stop::branch);
    in_.accept("then"_kw, "loop"_kw, "do"_kw);
    return true;
  }

  void end() {
    in_.advance();
    in_.accept("if"_kw, "loop"_kw, "case"_kw, "while"_kw, "repeat"_kw, "for"_kw);
    if (in_.token().is_label()) in_.advance();
    if (!in_.at_end()) found_.give_up(Reason::not_understood);
  }

  bool postgres_piece() {
    if (in_.accept("declare"_kw)) {
      declaring_ = in_block_ = true;
    } else if (in_.accept("exception"_kw)) {
      found_.object(Reason::function);  // a handler can swallow a Replica's refusal
    } else if (in_.at("execute"_kw) ||
               in_.accept("perform"_kw, "raise"_kw, "assert"_kw, "exit"_kw, "continue"_kw, "null"_kw, "get"_kw)) {
      expression();
    } else if (in_.accept("open"_kw)) {
      found_.object(Reason::cursor);
      if (in_.token().is_name()) in_.advance();
      if (!in_.at(Type::open) && in_.skip_to("for"_kw)) in_.advance();
      expression();
    } else {
      return false;
    }
    return true;
  }

  void postgres_declaration() {
    in_.advance();
    if (in_.skip_to(Type::assign, Type::equals, "default"_kw, "for"_kw, "is"_kw)) in_.advance();
    expression();
  }

  bool mysql_piece() {
    if (in_.accept("declare"_kw)) {
      mysql_declaration();
    } else if (in_.at("get"_kw, "fetch"_kw)) {
      while (in_.skip_to(Type::user_variable)) take_user_variable(in_, true);
    } else if (in_.accept("leave"_kw, "iterate"_kw, "until"_kw, "signal"_kw, "resignal"_kw, "open"_kw, "close"_kw)) {
      expression();
    } else {
      return false;
    }
    return true;
  }

  void mysql_declaration() {
    if (in_.at("continue"_kw, "exit"_kw, "undo"_kw) && in_.next_is("handler"_kw)) return handler_header();
    do {
      if (!in_.token().is_label()) break;
      const std::string_view name = strip_quotes(in_.take());
      if (locals_.size() < locals_.capacity()) locals_.push_back(name);
    } while (in_.accept(Type::comma));
    if (in_.skip_to("default"_kw, "for"_kw)) in_.advance();
    expression();
  }

  void handler_header() {
    found_.object(Reason::function);
    if (in_.skip_to("for"_kw)) in_.advance();
    do {
      in_.accept("sqlstate"_kw, "not"_kw);
      in_.accept("value"_kw);
      in_.advance();
    } while (in_.accept(Type::comma));
  }

  // Also a query, where one may stand in its place.
  void expression(Scan::Stop stop = Scan::Stop::never) {
    const bool runs_statement = in_.at("execute"_kw, "explain"_kw, "show"_kw, "call"_kw, "fetch"_kw);
    if (postgres_ && runs_statement) found_.runs_unknown_code();
    const bool query = in_.at("with"_kw, "insert"_kw, "update"_kw, "delete"_kw, "merge"_kw);
    scan(in_, {query ? Scan::Start::statement : Scan::Start::select_list, stop, true});
  }

  void statement() {
    const Verdict verdict = take_statement(in_, in_block_ || !postgres_ ? &locals_ : nullptr);
    if (verdict.kind == Kind::control) {
      found_.object(Reason::session_state);
    } else if (verdict.kind != Kind::read) {
      found_.evidence().objection = verdict.reason;
    }
  }

  Cursor& in_;
  Findings& found_;
  bool postgres_;
  bool in_block_ = false;
  bool declaring_ = false;  // PL/pgSQL: between DECLARE and BEGIN
  std::optional<Reason> objection_;
  NameList locals_;
};

}  // namespace

Verdict take_routine(Cursor& in) { return Routine(in).run(); }

}  // namespace tidemark::sql
