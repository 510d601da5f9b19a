#include "protocol/sql/settings.hpp"

#include <algorithm>

#include "protocol/sql/controls.hpp"
#include "protocol/sql/scanner.hpp"
#include "protocol/sql/setting_names.hpp"
#include "protocol/sql/transactions.hpp"

namespace tidemark::sql {
namespace {

constexpr Verdict answered{Kind::control, Reason::answered_here};
constexpr Verdict changes_setting{Kind::other, Reason::setting};

bool is_transaction_mode(std::string_view name) {
  return is_any_of(name, {"transaction_isolation", "transaction_read_only", "transaction_deferrable", "tx_isolation",
                          "tx_read_only"});
}

void add_postgres_setting(Findings& found, const PostgresSetting& setting) {
  if (!setting.name.empty()) return found.add_setting(setting.name);
  found.traits().names_overflowed = true;
}

Control control_of(Control::Setting setting, Control::Action action) {
  Control control;
  control.setting = setting;
  control.action = action;
  return control;
}

Control take_postgres_assignment(Cursor& in, Control::Setting setting) {
  Control control = control_of(setting, Control::Action::set);
  if (in.accept(Type::equals, "to"_kw) && in.next().ends_statement()) {
    if (in.at("default"_kw)) return control;
    if (in.token().is_name() || in.at(Type::string, Type::number, "true"_kw, "false"_kw, "on"_kw)) {
      control.literal = in.token().text;
      return control;
    }
  }
  return control_of(setting, Control::Action::set_computed);
}

// One SET of MySQL's, which is a list of assignments.
class MysqlSet {
 public:
  MysqlSet(Cursor& in, const NameList* locals) : in_(in), found_(in.found()), locals_(locals) {}

  Verdict run() {
    do {
      if (in_.at(Type::user_variable)) {
        user_variable();
      } else if (!character_set()) {
        variable();
      }
      scan(in_, {Scan::Start::expression, Scan::Stop::comma});
    } while (in_.accept(Type::comma));
    if (settings_) {
      found_.traits().changes_settings = true;
      return changes_setting;
    }
    if (user_variables_) return {Kind::other, Reason::session_state};
    return controls_ ? answered : judge_query(found_);
  }

 private:
  void user_variable() {
    auto control = user_variable_control(in_.take());
    const bool assigns = in_.accept(Type::equals, Type::assign);
    if (control) {
      control->column = {};
      const bool simple = assigns && take_value(in_, *control) && (in_.at_end() || in_.at(Type::comma));
      found_.add_control(simple ? *control : control_of(control->setting, Control::Action::set_computed));
      controls_ = true;
      if (simple) return;
    }
    user_variables_ = found_.traits().leaves_state = true;
  }

  bool character_set() {
    if (!in_.accept("names"_kw, "charset"_kw) && !in_.accept_pair("character"_kw, "set"_kw) &&
        !in_.accept_pair("char"_kw, "set"_kw)) {
      return false;
    }
    for (const auto* name : {"character_set_client", "character_set_results", "collation_connection"}) {
      found_.add_setting(name);
    }
    return settings_ = true;
  }

  void variable() {
    const bool prefixed = in_.at(Type::system_prefix);
    const MysqlVariable variable = take_mysql_variable(in_);
    const bool unscoped = variable.scope == Scope::unstated;
    if (!prefixed && unscoped && is_local(variable)) return;
    settings_ = true;
    if (!variable.name.empty()) found_.add_setting(variable.name);
    Traits& traits = found_.traits();
    if (is_any_of(variable.name, {"autocommit", "password"})) traits.may_commit = true;
    if (prefixed && unscoped && is_transaction_mode(variable.name)) traits.sets_next_transaction = true;
  }

  bool is_local(const MysqlVariable& variable) const {
    if (locals_ == nullptr) return false;
    const auto same = [&](std::string_view local) { return same_word(local, variable.name); };
    // A qualified name is a trigger's NEW.column, or a field of a record.
    return variable.qualified || std::ranges::any_of(*locals_, same);
  }

  Cursor& in_;
  Findings& found_;
  const NameList* locals_;
  bool settings_ = false;
  bool user_variables_ = false;
  bool controls_ = false;
};

}  // namespace

Verdict take_postgres_set(Cursor& in) {
  Findings& found = in.found();
  in.advance();
  if (in.at("constraints"_kw) && in.next().is_label() && !in.next_is("to"_kw))
    return {Kind::other, Reason::transaction};
  const bool scoped = in.at("local"_kw, "session"_kw) && in.next().is_name();
  const bool local = scoped && in.at("local"_kw);
  if (scoped) in.advance();
  if (in.at("transaction"_kw) && !in.next_is(Type::dot)) {
    const Verdict verdict = take_set_transaction(in);
    return scoped ? Verdict{Kind::other, Reason::transaction} : verdict;
  }
  if (in.accept_pair("characteristics"_kw, "as"_kw)) {
    found.traits().changes_settings = found.traits().controls_transaction = true;
    return changes_setting;
  }
  const PostgresSetting setting = take_postgres_setting(in);
  if (setting.own) {
    Control control = take_postgres_assignment(in, *setting.own);
    control.local = local;
    found.add_control(control);
    if (control.action == Control::Action::set) return answered;
  } else {
    add_postgres_setting(found, setting);
  }
  if (!local) found.traits().changes_settings = true;
  if (is_transaction_mode(setting.name)) found.traits().controls_transaction = true;
  return {Kind::other, Reason::setting, local && !is_transaction_mode(setting.name)};
}

Verdict take_postgres_reset(Cursor& in) {
  Findings& found = in.found();
  in.advance();
  if (in.accept("all"_kw)) {
    found.traits().resets_settings = true;
  } else if (const PostgresSetting setting = take_postgres_setting(in); !setting.own) {
    add_postgres_setting(found, setting);
    if (is_transaction_mode(setting.name)) found.traits().controls_transaction = true;
  } else if (in.at_end()) {
    found.add_control(control_of(*setting.own, Control::Action::set));
    return answered;
  }
  found.traits().changes_settings = true;
  return changes_setting;
}

Verdict take_postgres_show(Cursor& in) {
  in.advance();
  const PostgresSetting setting = take_postgres_setting(in);
  if (setting.own && in.at_end()) {
    Control control = control_of(*setting.own, Control::Action::show);
    control.column = setting.name;
    in.found().add_control(control);
    return answered;
  }
  if (!setting.name.empty()) in.found().add_setting(setting.name);
  return {Kind::source_read, Reason::server_state};
}

Verdict take_mysql_set(Cursor& in, const NameList* locals) {
  Traits& traits = in.found().traits();
  // A part that the server skips can turn `@a = x` into a setting.
  if (in.lexer().saw_executable_comment()) traits.changes_settings = true;
  in.advance();
  if (in.at("transaction"_kw) && !in.next_is(Type::equals, Type::assign)) return take_set_transaction(in);
  if (in.at("global"_kw, "session"_kw, "local"_kw) && in.next_is("transaction"_kw)) {
    traits.changes_settings = traits.controls_transaction = true;
    return changes_setting;
  }
  if (in.accept_pair("default"_kw, "role"_kw)) {
    traits.changes_settings = traits.may_commit = traits.changes_schema = true;
    return {Kind::other, Reason::ddl};
  }
  return MysqlSet(in, locals).run();
}

Verdict take_mysql_show(Cursor& in) {
  Findings& found = in.found();
  in.advance();
  in.accept("global"_kw, "session"_kw, "local"_kw);
  if (in.at("warnings"_kw, "errors"_kw, "count"_kw, "profile"_kw, "profiles"_kw)) {
    found.apply(Call::previous_statement);
  } else {
    found.apply(in.at("variables"_kw, "status"_kw, "processlist"_kw) ? Call::server_state : Call::source_data);
  }
  in.accept_pair("table"_kw, "status"_kw);
  scan(in, {});
  return {Kind::source_read, *found.evidence().objection};
}

void take_set_statement_prefix(Cursor& in) {
  Findings& found = in.found();
  in.accept_pair("set"_kw, "statement"_kw);
  do {
    const std::string_view name = take_mysql_variable(in).name;
    const bool tuning =
        starts_with_word(name, "optimizer_") ||
        is_any_of(name, {"join_buffer_size", "join_cache_level", "max_heap_table_size", "tmp_table_size"});
    if (!tuning && !follows_the_client(name, Dialect::mariadb)) found.object(Reason::setting);
    scan(in, {Scan::Start::expression, Scan::Stop::comma_or_for});
  } while (in.accept(Type::comma));
  if (!in.accept("for"_kw)) found.give_up(Reason::not_understood);
}

}  // namespace tidemark::sql
