#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

// The route under default settings, with no catalog to vouch for a function.
std::string route_of(std::string_view text, const Syntax& syntax) {
  const Statement statement = classified(text, syntax);
  if (statement.kind == Kind::begin && statement.reason == Reason::read_only_transaction) return "replica";
  const auto is_outbox = [&](const Name& relation) {
    std::string name;
    append_identifier(name, relation.name, syntax.dialect);
    return name.contains("outbox");
  };
  const auto forces_source = [&](const Control& control) {
    return control.setting == Control::Setting::read && value_of(control, syntax) == "source";
  };
  const bool plain = statement.kind == Kind::read && statement.functions.empty() &&
                     std::ranges::none_of(statement.relations, is_outbox) &&
                     std::ranges::none_of(statement.controls, forces_source);
  return plain ? "replica" : "source";
}

TEST_CASE("every routing case takes its route") {
  const std::map<std::string, std::vector<Syntax>> syntaxes{{"both", {postgres, mysql, mariadb}},
                                                            {"postgres", {postgres}},
                                                            {"mysql", {mysql, mariadb}},
                                                            {"mariadb", {mariadb}}};
  std::ifstream file(ROUTING_CASES);
  int cases = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream fields(line);
    std::string dialect;
    std::string route;
    std::string text;
    std::getline(std::getline(std::getline(fields, dialect, '\t'), route, '\t'), text);
    for (const Syntax& syntax : syntaxes.at(dialect)) {
      INFO(line, " in dialect ", static_cast<int>(syntax.dialect));
      CHECK(route_of(text, syntax) == route);
    }
    ++cases;
  }
  CHECK(cases > 150);
}

}  // namespace
}  // namespace tidemark::sql
