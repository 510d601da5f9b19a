#include "protocol/sql/scanner.hpp"

#include <array>
#include <utility>

#include "protocol/sql/references.hpp"

namespace tidemark::sql {
namespace {

// Only the clauses in which a comma or a word has a meaning of its own. FROM ends only at a word that cannot be a name
// there, since ending it too early would hide a relation.
enum class Clause : std::uint8_t { other, with, from, group };

// What the previous token says about this one.
enum class After : std::uint8_t {
  anything,
  operand,
  table_due,       // a relation, a function or a bracket
  target_due,      // a relation, perhaps with a list of columns
  table,           // so a name is an alias
  table_function,  // the bracket of its arguments comes next
  cte_due,
  cte_header,  // the bracket of its body comes next
  prefix,      // the bracket of DISTINCT ON or OPERATOR comes next, and an operand after that
  group_due,   // an item of GROUP BY
  grouping_sets,
  cast,
  default_keyword,
};

// One level of brackets. It has no initialisers, so that the stack of them costs nothing to set up.
struct Frame {
  Clause clause;
  After when_closed;
  bool may_write : 1;  // INSERT, UPDATE, ... would be a verb here, not a name
  bool query : 1;      // FROM would start a list of tables
  bool writes : 1;
  bool definition : 1;
  bool cast : 1;
};

class Scanner {
 public:
  Scanner(Cursor& in, const Scan& how) : in_(in), found_(in.found()), how_(how), postgres_(in.postgres()) {
    frame() = Frame{};
    frame().may_write = how.start == Scan::Start::statement;
    frame().query = how.start == Scan::Start::select_list;
    frame().definition = how.start == Scan::Start::definition || how.start == Scan::Start::target;
    if (how.start == Scan::Start::target) after_ = After::target_due;
  }

  void run() {
    while (!in_.at_end() && !(how_.stop != Scan::Stop::never && depth_ == 0 && at_stop())) step();
    if (depth_ != 0) found_.give_up(Reason::not_understood);
  }

 private:
  Frame& frame() { return frames_[depth_]; }

  bool at_stop() const {
    switch (how_.stop) {
      case Scan::Stop::comma:
        return in_.at(Type::comma);
      case Scan::Stop::comma_or_for:
        return in_.at(Type::comma, "for"_kw);
      case Scan::Stop::copy_direction:
        return in_.at("to"_kw, "from"_kw);
      default:
        return open_cases_ == 0 && in_.at("then"_kw, "when"_kw, "loop"_kw, "do"_kw);
    }
  }

  // Passes at least one token.
  void step() {
    const After after = std::exchange(after_, After::anything);
    switch (in_.token().type) {
      case Type::word:
      case Type::quoted_name:
        return word(after);
      case Type::open:
      case Type::open_other:
        return open(after);
      case Type::close:
        return close();
      case Type::comma:
        if (frame().clause == Clause::from) after_ = After::table_due;
        if (frame().clause == Clause::with) after_ = After::cte_due;
        if (frame().clause == Clause::group) after_ = After::group_due;
        break;
      case Type::string:
        if (postgres_ && names_transaction_time(in_.token().text)) found_.apply(Call::transaction_time);
        [[fallthrough]];
      case Type::number:
      case Type::parameter:
        after_ = After::operand;
        break;
      case Type::cast:
        in_.advance();
        return type();
      case Type::dot:  // MariaDB: FROM .t
        if (after == After::table_due || after == After::target_due) after_ = after;
        break;
      case Type::user_variable:
        return take_user_variable(in_, in_.next_is(Type::assign));
      case Type::system_prefix:
        return take_system_variable(in_);
      default:
        break;
    }
    in_.advance();
  }

  void open(After after) {
    if (depth_ == max_depth) {
      found_.give_up(Reason::too_complex);
      return in_.skip_statement();
    }
    Frame inner{};
    inner.definition = frame().definition && after != After::default_keyword;
    inner.cast = after == After::cast;
    inner.may_write = after == After::cte_header || (frame().may_write && frame().clause != Clause::with);
    if (frame().clause != Clause::with) frame().may_write = false;
    inner.when_closed = after == After::prefix ? After::anything : After::operand;
    if (after == After::table_due || after == After::table_function) inner.when_closed = After::table;
    if (after == After::grouping_sets) {
      inner.clause = Clause::group;
      after_ = After::group_due;
    }
    const bool brace = in_.at(Type::open_other);
    in_.advance();
    if (after == After::table_due) {
      if (brace && in_.token().is_label()) in_.advance();  // ODBC: {oj a LEFT JOIN b ON ...}
      inner.clause = Clause::from;
      after_ = After::table_due;
    }
    frames_[++depth_] = inner;
  }

  void close() {
    in_.advance();
    if (depth_ == 0) return found_.give_up(Reason::not_understood);
    after_ = frames_[depth_--].when_closed;
  }

  void word(After after) {
    if (after == After::cte_due && in_.next_is(Type::open, "as"_kw)) return found_.add_cte(in_.take());
    const Token& token = in_.token();
    if (after == After::target_due && !token.reserved) return name(after);
    if (token.keyword != no_keyword && (clause_keyword(after) || other_keyword(after))) return;
    if (!token.reserved || (token.word->call == Call::unknown && in_.next_is(Type::open))) return name(after);
    found_.apply(token.word->is(Word::bare) ? token.word->call : Call::syntax);
    in_.advance();
  }

  void name(After after) {
    if (after == After::table && !in_.next_is(Type::dot)) {
      after_ = After::operand;
      return in_.advance();
    }
    const Reference reference = take_reference(in_);
    const bool bracket = in_.at(Type::open);
    if (after == After::target_due || (after == After::table_due && !bracket)) {
      found_.add_relation(reference.name);
      after_ = postgres_ && after == After::table_due ? After::table : After::operand;
    } else if (!bracket) {
      note_column(found_, reference);
      // A word that the table has may be an operator, such as BETWEEN.
      if (reference.word == nullptr || reference.word->is(Word::type) || !reference.name.schema.empty())
        after_ = After::operand;
    } else if (!frame().definition || after == After::default_keyword) {
      note_call(in_, reference, after == After::operand);
      if (after == After::table_due) after_ = After::table_function;
    }
  }

  void type() {
    take_type(in_);
    after_ = After::operand;
  }

  // Passes the keyword, and returns true.
  bool pass(After after = After::anything) {
    in_.advance();
    after_ = after;
    return true;
  }

  bool pass_two(After after = After::anything) {
    in_.advance();
    return pass(after);
  }

  bool enter(Clause clause, After after = After::anything) {
    frame().clause = clause;
    return pass(after);
  }

  bool enter_query(After after = After::anything) {
    frame().query = true;
    frame().may_write = frame().definition = false;
    return enter(Clause::other, after);
  }

  // These two return false, and pass nothing, where the word is not the keyword that it looks like.
  bool clause_keyword(After after) {
    const bool in_from = frame().clause == Clause::from;
    switch (in_.keyword()) {
      case "select"_kw:
        return enter_query();
      case "values"_kw:
        return in_.next_is(Type::open, "row"_kw) &&
               (postgres_ || !in_from || after == After::table_due || in_.next_is("row"_kw)) && enter_query();
      case "table"_kw:
        if (!frame().definition) return enter_query(After::target_due);
        pass(After::target_due);
        if (in_.accept_pair("if"_kw, "not"_kw) || in_.accept_pair("if"_kw, "exists"_kw)) in_.accept("exists"_kw);
        return true;
      case "with"_kw:
        return with(after);
      case "from"_kw:
        return frame().query && enter(Clause::from, After::table_due);
      case "join"_kw:
      case "straight_join"_kw:
        return in_from && after != After::table_due && in_.token().reserved && pass(After::table_due);
      case "using"_kw:
        return frame().writes && in_from && !in_.next_is(Type::open) && pass(After::table_due);
      case "group"_kw:
      case "order"_kw:
      case "partition"_kw:
        if (!in_.next_is("by"_kw)) return false;
        frame().may_write = false;
        frame().clause = in_.at("group"_kw) ? Clause::group : Clause::other;
        if (frame().clause != Clause::group) return pass_two();
        pass_two(After::group_due);
        in_.accept("all"_kw, "distinct"_kw);
        return true;
      case "window"_kw:
        return at_window_clause() && enter(Clause::other);
      case "where"_kw:
      case "having"_kw:
      case "limit"_kw:
      case "returning"_kw:
        return in_.token().reserved && enter(Clause::other);
      case "set"_kw:
        return frame().writes && after != After::table_due && enter(Clause::other);
      case "insert"_kw:
      case "update"_kw:
      case "delete"_kw:
      case "replace"_kw:
      case "merge"_kw:
        return verb(after);
      case "into"_kw:
        return into();
      case "for"_kw:
        return for_clause();
      default:
        return false;
    }
  }

  bool other_keyword(After after) {
    const bool name_due = after == After::table_due || after == After::target_due;
    switch (in_.keyword()) {
      case "as"_kw:
        return as();
      case "is"_kw:
        if (in_.next_is(Type::open)) return false;
        pass();
        in_.accept("not"_kw);
        in_.accept_pair("distinct"_kw, "from"_kw);
        return true;
      case "distinct"_kw:
        return in_.next_is("on"_kw) && pass_two(After::prefix);
      case "operator"_kw:
        return postgres_ && in_.next_is(Type::open) && pass(After::prefix);
      case "only"_kw:
        return postgres_ && name_due && pass(in_.next_is(Type::open) ? After::table_due : after);
      case "lateral"_kw:
        return after == After::table_due && (postgres_ || in_.next_is(Type::open)) && pass(after);
      case "rows"_kw:
        return postgres_ && after == After::table_due && in_.next_is("from"_kw) && pass_two(After::table_function);
      case "tablesample"_kw:
        return postgres_ && is_built_in_sampling(in_.next().text) && pass_two();
      case "on"_kw:
        return postgres_ && found_.evidence().writes && in_.next_is("conflict"_kw) && pass_two();
      case "fetch"_kw:
        return in_.next_is("first"_kw, "next"_kw) && pass_two();
      case "time"_kw:
        return !name_due && in_.next_is("zone"_kw) && pass_two();
      case "grouping"_kw:
        return after == After::group_due && in_.next_is("sets"_kw) && pass_two(After::grouping_sets);
      case "cube"_kw:
      case "rollup"_kw:
        return after == After::group_due && in_.next_is(Type::open) && pass();
      case "cast"_kw:
        return postgres_ && pass(After::cast);
      case "default"_kw:
        return pass(After::default_keyword);
      case "case"_kw:
        ++open_cases_;
        return pass();
      case "end"_kw:
        if (open_cases_ != 0) --open_cases_;
        return false;
      case "rename"_kw:
        if (frame().definition) found_.traits().changes_temporary = true;
        return false;
      case "lock"_kw:
      case "procedure"_kw:
      case "sql_calc_found_rows"_kw:
      case "next"_kw:
      case "previous"_kw:
        if (!postgres_ && !frame().definition) note_mysql_keyword(in_);
        return false;
      default:
        return false;
    }
  }

  bool at_window_clause() const {
    if (!in_.next().is_name()) return false;
    Cursor ahead = in_;
    ahead.advance();
    return ahead.next_is("as"_kw);
  }

  // WITH TIME ZONE, WITH ROLLUP and the like start no list of CTEs.
  bool with(After after) {
    if (after == After::table && in_.next_is("ordinality"_kw)) return pass_two(after);
    const bool starts_query = frame().clause == Clause::from ? after == After::table_due : !frame().query;
    if (!(starts_query || (frame().writes && frame().clause == Clause::other)) || !in_.next().is_name()) return false;
    Cursor ahead = in_;
    ahead.advance();
    if (!ahead.next_is(Type::open, "as"_kw) && !ahead.accept("recursive"_kw)) return false;
    in_ = ahead;
    frame().clause = Clause::with;
    frame().may_write = true;
    after_ = After::cte_due;
    return true;
  }

  bool as() {
    in_.advance();
    if (frame().clause == Clause::with) {
      in_.accept("not"_kw);
      in_.accept("materialized"_kw);
      after_ = After::cte_header;
    } else if (frame().definition) {
      if (in_.at("execute"_kw)) found_.runs_unknown_code();
    } else if (frame().cast) {
      type();
    } else if (in_.token().is_name() || (postgres_ && in_.at(Type::word))) {
      // In PostgreSQL any keyword can be a label.
      if (!in_.next_is(Type::dot)) pass(After::operand);
    }
    return true;
  }

  bool verb(After after) {
    if (frame().writes && after != After::table_due) {
      // ON DUPLICATE KEY UPDATE, and the actions of a MERGE.
      return (in_.at("update"_kw) || (postgres_ && in_.at("insert"_kw))) && enter(Clause::other);
    }
    if (!frame().may_write) return false;
    if (in_.at("insert"_kw, "replace"_kw, "merge"_kw) && in_.next_is(Type::open)) return false;
    if (postgres_ && in_.at("replace"_kw)) return false;
    found_.evidence().objection = Reason::write;
    found_.traits().may_commit = true;
    if (depth_ == 0) found_.evidence().writes = true;
    const bool inserts = in_.at("insert"_kw, "replace"_kw);
    const bool deletes = in_.at("delete"_kw);
    frame().writes = true;
    enter_query();
    while (!postgres_ && in_.accept("low_priority"_kw, "high_priority"_kw, "delayed"_kw, "ignore"_kw)) continue;
    in_.accept("into"_kw);
    if (deletes) return true;
    frame().clause = inserts ? Clause::other : Clause::from;
    after_ = inserts ? After::target_due : After::table_due;
    return true;
  }

  bool into() {
    in_.advance();
    if (postgres_ && !how_.into_variables) {
      found_.object(Reason::ddl);
      Traits& traits = found_.traits();
      traits.may_commit = traits.changes_schema = traits.changes_temporary = true;
    } else if (!postgres_ && in_.next_is(Type::string)) {
      found_.object(Reason::server_state);  // OUTFILE or DUMPFILE
    } else if (!frame().definition) {
      variables();
    }
    return true;
  }

  void variables() {
    if (!how_.into_variables) found_.object(Reason::session_state);
    in_.accept("strict"_kw);
    do {
      if (in_.at(Type::user_variable)) {
        take_user_variable(in_, true);
      } else if (in_.token().is_name()) {
        take_reference(in_);
      }
    } while (in_.accept(Type::comma));
  }

  bool for_clause() {
    in_.advance();
    if (in_.accept("update"_kw, "share"_kw) || in_.accept_pair("no"_kw, "key"_kw) ||
        in_.accept_pair("key"_kw, "share"_kw)) {
      found_.object(Reason::lock);
      frame().clause = Clause::other;
    } else if (!postgres_) {
      // FOR SYSTEM_TIME FROM a TO b, and USE INDEX FOR JOIN or FOR ORDER BY, do not start clauses.
      in_.accept_pair("system_time"_kw, "from"_kw);
      in_.accept("join"_kw, "order"_kw, "group"_kw);
    }
    return true;
  }

  Cursor& in_;
  Findings& found_;
  Scan how_;
  bool postgres_;
  After after_ = After::anything;
  std::size_t open_cases_ = 0;
  std::size_t depth_ = 0;
  std::array<Frame, max_depth + 1> frames_;
};

}  // namespace

void scan(Cursor& in, const Scan& how) { Scanner(in, how).run(); }

Verdict judge_query(Findings& found) {
  const Evidence& evidence = found.evidence();
  if (evidence.writes) return {Kind::write, Reason::write};
  if (evidence.objection) return {Kind::source_read, *evidence.objection};
  return {Kind::read, evidence.touches_data ? Reason::plain_read : Reason::no_data};
}

}  // namespace tidemark::sql
