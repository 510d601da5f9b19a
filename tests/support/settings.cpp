#include "tests/support/settings.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

namespace tidemark::test {

Way each_way() {
  Way way = Way::comment;
  SUBCASE("by comment") { way = Way::comment; }
  SUBCASE("by SET") { way = Way::set; }
  SUBCASE("by bound parameter") { way = Way::bound; }
  return way;
}

Result set(Connection& client, const std::string& setting, const std::string& value) {
  return client.query(fmt::format("SET {}{} = '{}'", by_dialect("tidemark.", "@tidemark_"), setting, value));
}

std::string tagged(const std::string& sql, const std::string& setting, const std::string& value) {
  return fmt::format("{} /*tidemark_{}='{}'*/", sql, setting, value);
}

Result run_with(Connection& client, Way way, const std::string& setting, const std::string& value,
                const std::string& sql) {
  if (way == Way::comment) return client.query(tagged(sql, setting, value));
  const std::string binding =
      by_dialect("SELECT set_config('tidemark." + setting + "', ?, false)", "SET @tidemark_" + setting + " = ?");
  Result result = way == Way::set ? set(client, setting, value) : client.execute(binding, {value});
  if (!result.ok()) return result;
  return way == Way::set ? client.query(sql) : client.execute(sql);
}

std::string take_token(Connection& client) {
  return client.value(by_dialect("SHOW tidemark.token", "SELECT @tidemark_token"));
}

}  // namespace tidemark::test
