#include "protocol/sql/references.hpp"

#include <algorithm>

#include "protocol/sql/controls.hpp"
#include "protocol/sql/setting_names.hpp"
#include "protocol/sql/tags.hpp"

namespace tidemark::sql {
namespace {

bool has_upper_case(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c != to_lower(c); });
}

// The built-in that a PostgreSQL name may refer to.
const Word* postgres_built_in(const Reference& reference) {
  if (!in_system_schema(reference.name)) return nullptr;
  if (reference.name.name[0] != '"') return reference.word;
  const std::string_view name = strip_quotes(reference.name.name);
  return has_upper_case(name) ? nullptr : postgres_words.find(name);
}

void note_setting_call(const Cursor& at_bracket, const Reference& reference, bool sets) {
  Findings& found = at_bracket.found();
  Cursor in = at_bracket;
  const auto name = take_setting_argument(in);
  if (sets) found.traits().changes_settings = true;
  if (sets && !name) found.traits().names_overflowed = true;
  if (const auto own = own_setting(name.value_or(""), '.')) {
    found.add_control(take_other_arguments(in, *own, reference.name.name, sets));
    return found.object(sets ? Reason::setting : Reason::session_state);
  }
  if (name) found.add_setting(*name);
  if (sets) return found.object(Reason::setting);
  if (!name || !follows_the_client(*name, Dialect::postgres)) found.object(Reason::server_state);
}

Call postgres_call(const Reference& reference, const Word* word) {
  const Call call = word != nullptr ? word->call : Call::unknown;
  if (call == Call::syntax || call == Call::infix) {
    return reference.word != nullptr && reference.name.schema.empty() ? call : Call::unknown;
  }
  if (call != Call::unknown || !in_system_schema(reference.name)) return call;
  return is_postgres_server_function(strip_quotes(reference.name.name)) ? Call::server_state : Call::unknown;
}

Call mysql_call(const Cursor& in, const Reference& reference) {
  if (!reference.name.schema.empty()) return Call::unknown;
  const std::string_view name = reference.name.name;
  if (reference.word != nullptr) {
    const bool spaced = name.data() + name.size() != in.token().text.data();
    return spaced && reference.word->is(Word::adjacent) ? Call::unknown : reference.word->call;
  }
  // In quotes some built-ins stay built in and others name a stored function, so take the worse.
  const Word* word = words_of(in.found().dialect()).find(strip_quotes(name));
  return word != nullptr && needs_source(word->call) ? word->call : Call::unknown;
}

}  // namespace

void note_call(const Cursor& in, const Reference& reference, bool after_operand) {
  Call call = Call::unknown;
  if (in.postgres()) {
    const Word* word = postgres_built_in(reference);
    if (word != nullptr && (word->keyword == "set_config"_kw || word->keyword == "current_setting"_kw)) {
      return note_setting_call(in, reference, word->keyword == "set_config"_kw);
    }
    call = postgres_call(reference, word);
  } else {
    call = mysql_call(in, reference);
  }
  if (call == Call::unknown || (call == Call::infix && !after_operand)) return in.found().add_function(reference.name);
  in.found().apply(call);
}

void note_mysql_keyword(const Cursor& in) {
  Findings& found = in.found();
  if (in.at("lock"_kw)) return found.object(Reason::lock);
  if (in.at("procedure"_kw)) return found.object(Reason::procedure);
  if (in.at("sql_calc_found_rows"_kw)) return found.object(Reason::session_state);
  if (!in.next_is("value"_kw)) return;
  Cursor ahead = in;
  ahead.advance();
  if (ahead.next_is("for"_kw)) found.apply(in.at("next"_kw) ? Call::write : Call::session_state);
}

void take_type(Cursor& in) {
  if (!in.token().is_name()) return;
  const Word* word = postgres_built_in(take_reference(in));
  if (word != nullptr && word->is(Word::bare)) in.found().apply(word->call);
  // A user's type, such as an enum, is stored data.
  if (word == nullptr || !word->is(Word::type)) in.found().evidence().touches_data = true;
}

void take_user_variable(Cursor& in, bool assigned) {
  Findings& found = in.found();
  found.apply(assigned ? Call::leaves_state : Call::session_state);
  if (auto control = user_variable_control(in.take())) {
    if (assigned) control->action = Control::Action::set_computed;
    found.add_control(*control);
  }
}

void take_system_variable(Cursor& in) {
  Findings& found = in.found();
  const MysqlVariable variable = take_mysql_variable(in);
  const std::string_view name = variable.name;
  if (!name.empty()) found.add_setting(name);
  if (is_any_of(name, {"port", "server_id", "hostname", "server_uuid"})) return;
  if (variable.scope != Scope::global && follows_the_client(name, found.dialect())) return;
  if (is_any_of(name, {"warning_count", "error_count"})) return found.apply(Call::previous_statement);
  const bool own = is_any_of(name, {"identity", "insert_id", "last_insert_id", "last_gtid", "in_transaction"});
  found.apply(own ? Call::session_state : Call::server_state);
}

bool names_transaction_time(std::string_view literal) {
  constexpr std::size_t longest = 40;
  if (literal.size() > longest) return false;
  literal.remove_prefix(literal[0] == '\'' ? 1 : literal.find_first_of("'$", 1) + 1);
  while (!literal.empty() && is_space(literal[0])) literal.remove_prefix(1);
  if (literal.empty()) return false;
  const char first = to_lower(literal[0]);
  if (first != 'n' && first != 't' && first != 'y') return false;
  return is_any_of(literal.substr(0, literal.find_first_of("' $(")), {"now", "today", "tomorrow", "yesterday"});
}

}  // namespace tidemark::sql
