#include "protocol/sql/setting_names.hpp"

#include <algorithm>

#include "protocol/sql/carried_settings.hpp"
#include "protocol/sql/tags.hpp"

namespace tidemark::sql {

bool follows_the_client(std::string_view name, Dialect dialect) {
  if (dialect == Dialect::postgres && (name.contains('.') || is_any_of(name, {"application_name", "role"}))) {
    return true;
  }
  const auto carried = carried_variables(dialect);
  return std::ranges::any_of(carried, [&](const auto& other) { return same_word(other.name, name); });
}

MysqlVariable take_mysql_variable(Cursor& in) {
  MysqlVariable variable;
  const bool prefixed = in.accept(Type::system_prefix);
  if (in.at(Type::word) && (prefixed ? in.next_is(Type::dot) : in.next().is_label())) {
    if (is_any_of(in.token().text, {"session", "local"})) variable.scope = Scope::session;
    if (is_any_of(in.token().text, {"global", "persist", "persist_only"})) variable.scope = Scope::global;
    if (variable.scope != Scope::unstated) {
      in.advance();
      in.accept(Type::dot);
    }
  }
  if (!in.token().is_label()) return variable;
  const std::string_view first = in.take();
  variable.name = strip_quotes(first);
  while (in.at(Type::dot) && in.next().is_label()) {
    in.advance();
    const std::string_view last = in.take();
    variable.name = {first.data(), last.data() + last.size()};
    variable.qualified = true;
  }
  return variable;
}

PostgresSetting take_postgres_setting(Cursor& in) {
  if (in.accept_pair("time"_kw, "zone"_kw)) return {"TimeZone", {}};
  if (in.accept_pair("session"_kw, "authorization"_kw)) return {"session_authorization", {}};
  if (in.accept_pair("xml"_kw, "option"_kw)) return {"xmloption", {}};
  if (in.accept_pair("transaction"_kw, "isolation"_kw)) {
    in.accept("level"_kw);
    return {"transaction_isolation", {}};
  }
  if (!in.token().is_name()) return {};
  if (!in.next_is(Type::dot)) {
    if (in.accept("names"_kw)) return {"client_encoding", {}};
    if (in.accept("schema"_kw)) return {"search_path", {}};
    const std::string_view name = strip_quotes(in.take());
    return {name, own_setting(name, '.')};
  }
  const std::string_view first = in.take();
  PostgresSetting setting{first, {}};
  const bool own = same_word(strip_quotes(first), "tidemark");
  bool whole = first[0] != '"';
  while (in.at(Type::dot) && in.next().is_label()) {
    in.advance();
    const std::string_view part = in.take();
    whole = whole && part[0] != '"' && part.data() == setting.name.data() + setting.name.size() + 1;
    setting.name = {first.data(), part.data() + part.size()};
    if (own) setting.own = setting.own ? Control::Setting::unknown : setting_called(strip_quotes(part));
  }
  if (!whole && !own) setting.name = {};
  return setting;
}

}  // namespace tidemark::sql
