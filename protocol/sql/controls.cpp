#include "protocol/sql/controls.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "protocol/sql/references.hpp"
#include "protocol/sql/tags.hpp"

namespace tidemark::sql {
namespace {

void skip_text_cast(Cursor& in) {
  while (in.accept_pair(Type::cast, "text"_kw) || in.accept_pair(Type::cast, "varchar"_kw)) continue;
}

// 0 if it is out of range.
std::uint16_t parameter_number(const Cursor& in) {
  std::size_t number = in.parameters_passed() + 1;
  if (in.postgres()) {
    const std::string_view text = in.token().text;
    number = 0;
    std::from_chars(text.data() + 1, text.data() + text.size(), number);
  }
  return number <= std::numeric_limits<std::uint16_t>::max() ? static_cast<std::uint16_t>(number) : 0;
}

std::optional<Control> take_postgres_item(Cursor& in) {
  if (!in.at(Type::word)) return {};
  const Reference function = take_reference(in);
  if (function.word == nullptr || !in_system_schema(function.name)) return {};
  const bool sets = function.word->keyword == "set_config"_kw;
  if (!sets && function.word->keyword != "current_setting"_kw) return {};
  const auto setting = own_setting(take_setting_argument(in).value_or(""), '.');
  if (!setting) return {};
  const Control control = take_other_arguments(in, *setting, function.name.name, sets);
  if (control.action == Control::Action::set_computed || in.token().text != ")") return {};
  in.advance();
  return control;
}

std::optional<Control> take_item(Cursor& in) {
  std::optional<Control> control;
  if (in.postgres()) {
    control = take_postgres_item(in);
  } else if (in.at(Type::user_variable)) {
    control = user_variable_control(in.take());
  }
  if (!control) return {};
  const bool stated = in.accept("as"_kw);
  const bool any_label = stated && in.postgres();
  if (in.token().is_name() || (any_label && in.at(Type::word)) || (!in.postgres() && in.at(Type::string))) {
    control->column = in.take();
  } else if (stated) {
    return {};
  }
  return control;
}

}  // namespace

std::optional<Control> user_variable_control(std::string_view variable) {
  const auto setting = own_setting(strip_quotes(variable.substr(1)), '_');
  if (!setting) return {};
  Control control;
  control.setting = *setting;
  control.column = variable;
  return control;
}

std::optional<std::string_view> take_setting_argument(Cursor& in) {
  if (!in.accept(Type::open) || !in.at(Type::string) || in.token().text[0] != '\'') return {};
  const std::string_view name = strip_quotes(in.take());
  skip_text_cast(in);
  if (!in.at(Type::comma, Type::close) || name.find_first_of("'\\") != std::string_view::npos) return {};
  return name;
}

Control take_other_arguments(Cursor& in, Control::Setting setting, std::string_view function, bool sets) {
  Control control;
  control.setting = setting;
  control.column = function;
  if (!sets) {
    if (in.at(Type::comma) && in.next_is("true"_kw, "false"_kw)) in.accept_pair(Type::comma, in.next().keyword);
    return control;
  }
  control.returns_value = true;
  Control computed = control;
  computed.action = Control::Action::set_computed;
  if (!in.accept(Type::comma) || in.at(Type::number) || !take_value(in, control)) return computed;
  skip_text_cast(in);
  if (!in.accept(Type::comma)) return computed;
  control.local = in.at("true"_kw);
  return in.accept("true"_kw, "false"_kw) && in.at(Type::close) ? control : computed;
}

bool take_value(Cursor& in, Control& control) {
  control.action = Control::Action::set;
  if (in.accept("null"_kw)) return true;
  if (in.at(Type::parameter)) {
    control.parameter = parameter_number(in);
    return control.parameter != 0 && in.accept(Type::parameter);
  }
  // Drivers put the name of a character set before some strings.
  if (in.next_is(Type::string) && !in.postgres() && is_any_of(in.token().text, {"_binary", "_utf8", "_utf8mb4"})) {
    in.advance();
  }
  const std::string_view text = in.token().text;
  const bool whole_number = in.at(Type::number) && std::ranges::all_of(text, is_digit);
  if (!in.at(Type::string) && !whole_number) return false;
  control.literal = in.take();
  return true;
}

bool take_control_select(Cursor& in) {
  if (!in.next_is(Type::user_variable, "set_config"_kw, "current_setting"_kw) &&
      !same_word(in.next().text, "pg_catalog")) {
    return false;
  }
  Cursor ahead = in;
  ahead.advance();
  boost::container::static_vector<Control, max_controls> controls;
  do {
    const auto control = take_item(ahead);
    if (!control || controls.size() == controls.capacity()) return false;
    controls.push_back(*control);
  } while (ahead.accept(Type::comma));
  if (!ahead.postgres()) ahead.accept_pair("from"_kw, "dual"_kw);
  if (ahead.next().text == "1") ahead.accept_pair("limit"_kw, Type::number);
  if (!ahead.at_end()) return false;
  for (const Control& control : controls) in.found().add_control(control);
  in = ahead;
  return true;
}

}  // namespace tidemark::sql
