#include "proxy/commands/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/classifier.hpp"
#include "proxy/config/load.hpp"
#include "proxy/config/routing_rules.hpp"
#include "proxy/config/values.hpp"

namespace tidemark::commands {
namespace {

struct Route {
  bool replica;
  Reason reason;
};

std::string read_standard_input() {
  const std::size_t limit = Config::Limits{}.statement_size;
  std::string text;
  std::array<char, 1 << 16> block{};
  while (std::cin.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(std::cin.gcount()));
    if (text.size() > limit) throw ConfigError(fmt::format("the statement is larger than {} bytes", limit));
  }
  return std::string(config::without_byte_order_mark(text));
}

bool asks_for_source(const sql::Statement& statement, const sql::Syntax& syntax) {
  return std::ranges::any_of(statement.controls, [&](const sql::Control& control) {
    return control.setting == sql::Control::Setting::read &&
           control.action == sql::Control::Action::set_for_statement &&
           sql::lower_case(sql::value_of(control, syntax)) == "source";
  });
}

Route route_of(const sql::Statement& statement, const sql::Syntax& syntax, const RoutingRules& rules) {
  const bool read_only_begin = statement.kind == sql::Kind::begin && statement.reason == Reason::read_only_transaction;
  if (statement.kind != sql::Kind::read && !read_only_begin) return {false, statement.reason};
  if (asks_for_source(statement, syntax)) return {false, Reason::forced};
  for (const sql::Name& relation : statement.relations) {
    if (rules.is_source_table(relation)) return {false, Reason::source_table};
  }
  for (const sql::Name& function : statement.functions) {
    if (!rules.is_replica_function(function)) return {false, Reason::function};
  }
  return {true, statement.reason};
}

}  // namespace

void explain(const ExplainOptions& options) {
  const RoutingRules rules(options.config_file.empty() ? Config::Routing{} : load_routing(options.config_file));
  const std::string text = options.statement == "-" ? read_standard_input() : options.statement;
  if (config::trim(text).empty()) throw ConfigError("give a statement, as an argument or on standard input");

  const sql::Syntax syntax = sql::Syntax::defaults(options.dialect);
  sql::Statement statement;
  sql::classify(text, syntax, statement);
  const Route route = route_of(statement, syntax, rules);
  const ReasonText& reason = describe(route.reason);
  fmt::print("{}\n{}: {}\n", route.replica ? "replica" : "source", reason.name, reason.meaning);
}

}  // namespace tidemark::commands
