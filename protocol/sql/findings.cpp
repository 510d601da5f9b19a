#include "protocol/sql/findings.hpp"

#include <algorithm>

#include "protocol/sql/tags.hpp"

namespace tidemark::sql {

Findings::Findings(const Syntax& syntax, Statement& result) : dialect_(syntax.dialect), result_(result) {
  result.traits = {};
  result.modes = {};
  result.kill_id = 0;
  result.kill_query_only = false;
  result.prepared_name = {};
  result.relations.clear();
  result.functions.clear();
  result.settings.clear();
  result.controls.clear();
}

void Findings::object(Reason reason) {
  if (!evidence_.objection) evidence_.objection = reason;
}

void Findings::apply(Call call) {
  switch (call) {
    case Call::unknown:
    case Call::syntax:
    case Call::infix:
    case Call::pure:
      return;
    case Call::catalog:
      evidence_.touches_data = traits().reads_catalog = true;
      return;
    case Call::random:
      traits().uses_random = true;
      return;
    case Call::transaction_time:
      traits().uses_transaction_time = true;
      return;
    case Call::session_lock:
      traits().leaves_state = true;
      [[fallthrough]];
    case Call::transaction_lock:
      // Whoever gets a lock expects to see what its last holder wrote.
      evidence_.touches_data = true;
      [[fallthrough]];
    case Call::lock_state:
      return object(Reason::lock);
    case Call::write:
      evidence_.touches_data = traits().may_commit = true;
      return object(Reason::write);
    case Call::source_data:
      evidence_.touches_data = true;
      [[fallthrough]];
    case Call::server_state:
      return object(Reason::server_state);
    case Call::seed:
      traits().seeds_random = true;
      [[fallthrough]];
    case Call::leaves_state:
      traits().leaves_state = true;
      return object(Reason::session_state);
    case Call::previous_statement:
      traits().uses_previous_statement = true;
      return object(Reason::session_state);
    case Call::insert_id:
      traits().uses_insert_id = true;
      [[fallthrough]];
    case Call::session_state:
      return object(Reason::session_state);
    case Call::dynamic_sql:
      object(Reason::function);
      return runs_unknown_code();
  }
}

void Findings::runs_unknown_code() {
  object(Reason::procedure);
  evidence_.touches_data = true;
  Traits& all = traits();
  all.runs_unknown_code = all.may_commit = all.changes_settings = all.changes_temporary = all.leaves_state = true;
}

void Findings::give_up(Reason reason) {
  if (!gave_up_) gave_up_ = reason;
}

bool Findings::is_temporary_schema(std::string_view schema) const {
  return postgres() && starts_with_word(strip_quotes(schema), "pg_temp");
}

bool Findings::holds_state(const Name& relation) const {
  const std::string_view name = strip_quotes(postgres() ? relation.name : relation.schema);
  if (name.empty() || (postgres() && !starts_with_word(name, "pg_"))) return false;
  const Word* word = words_of(dialect_).find(name);
  return (word != nullptr && word->is(Word::state_holder)) || (postgres() && starts_with_word(name, "pg_stat"));
}

void Findings::overflow() {
  traits().names_overflowed = true;
  object(Reason::too_complex);
}

bool Findings::add_once(boost::container::static_vector<Name, max_names>& names, const Name& name) {
  evidence_.touches_data = true;
  if (is_temporary_schema(name.schema)) object(Reason::session_state);
  const auto same = [&](const Name& other) { return other.name == name.name && other.schema == name.schema; };
  if (std::ranges::any_of(names, same)) return true;
  if (names.size() == names.capacity()) {
    overflow();
    return false;
  }
  names.push_back(name);
  return true;
}

void Findings::add_relation(const Name& name) {
  if (holds_state(name)) object(Reason::server_state);
  add_once(result_.relations, name);
}

void Findings::add_function(const Name& name) {
  if (!postgres() && holds_state(name)) object(Reason::server_state);
  if (!add_once(result_.functions, name)) runs_unknown_code();
}

void Findings::add_cte(std::string_view name) {
  if (ctes_.size() == ctes_.capacity()) return object(Reason::too_complex);
  ctes_.push_back(strip_quotes(name));
}

void Findings::add_setting(std::string_view name) {
  auto& settings = result_.settings;
  if (std::ranges::any_of(settings, [&](auto other) { return same_word(other, name); })) return;
  if (settings.size() == settings.capacity()) return overflow();
  settings.push_back(name);
}

void Findings::add_control(const Control& control) {
  if (result_.controls.size() < result_.controls.capacity()) return result_.controls.push_back(control);
  traits().names_overflowed = true;
  give_up(Reason::too_complex);
}

void Findings::add_tags(std::string_view comment) {
  if (last_comment_ != nullptr && comment.data() <= last_comment_) return;
  last_comment_ = comment.data();
  while (const auto tag = take_tag(comment)) {
    Control control;
    control.setting = tag->setting;
    control.action = Control::Action::set_for_statement;
    control.literal = tag->literal;
    add_control(control);
  }
}

void Findings::finish(Kind kind, Reason reason, std::string_view text) {
  result_.kind = gave_up_ ? Kind::other : kind;
  result_.reason = gave_up_.value_or(reason);
  Traits& all = traits();
  if (result_.kind != Kind::read && !result_.functions.empty()) all.may_commit = true;
  if (gave_up_) {
    runs_unknown_code();
    all.reads_data = all.changes_schema = all.controls_transaction = all.names_overflowed = true;
    all.takes_snapshot = all.uses_transaction_time = postgres();
    // These last until a later statement undoes them, so they need at least their words.
    const auto has = [&](std::string_view word) { return !postgres() && contains_word(text, word); };
    all.uses_previous_statement = !postgres();
    all.sets_next_transaction = has("transaction") || has("tx_");
    all.locks_tables = has("table") && (has("lock") || has("export"));
    all.stays_in_transaction = all.unlocks_tables = all.resets_settings = all.deallocates_all = false;
  }
  for (const std::string_view cte : ctes_) {
    for (Name& relation : result_.relations) {
      if (relation.schema.empty() && same_word(strip_quotes(relation.name), cte)) relation.maybe_cte = true;
    }
  }
}

}  // namespace tidemark::sql
