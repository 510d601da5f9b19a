#include "proxy/config/routing_rules.hpp"

#include <algorithm>

#include "protocol/sql/ascii.hpp"

namespace tidemark {
namespace {

bool is_quote(char character) { return character == '"' || character == '`'; }

std::string normalise(std::string_view pattern) {
  std::string result;
  for (const char character : pattern) {
    if (!is_quote(character)) result += sql::to_lower(character);
  }
  return result;
}

// Takes at most as many steps as the product of the two sizes, since only the latest * is ever retried.
bool matches(std::string_view pattern, std::string_view text) {
  std::size_t in_pattern = 0;
  std::size_t in_text = 0;
  std::size_t after_star = pattern.npos;
  std::size_t star_end = 0;
  while (in_text < text.size()) {
    const char wanted = in_pattern < pattern.size() ? pattern[in_pattern] : '\0';
    if (is_quote(text[in_text])) {
      ++in_text;
    } else if (wanted == '*') {
      after_star = ++in_pattern;
      star_end = in_text;
    } else if (wanted == '?') {
      ++in_pattern;
      ++in_text;
      while (in_text < text.size() && (text[in_text] & 0xc0) == 0x80) ++in_text;  // the rest of a UTF-8 character
    } else if (in_pattern < pattern.size() && wanted == sql::to_lower(text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (after_star != pattern.npos) {
      in_pattern = after_star;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == pattern.npos;
}

}  // namespace

RoutingRules::Pattern::Pattern(std::string_view text) : name(normalise(text.substr(text.find('.') + 1))) {
  if (const std::size_t dot = text.find('.'); dot != text.npos) schema = normalise(text.substr(0, dot));
}

RoutingRules::RoutingRules(const Config::Routing& routing) {
  for (const std::string& text : routing.source_tables) source_tables_.emplace_back(text);
  for (const std::string& text : routing.replica_functions) replica_functions_.emplace_back(text);
  for (const std::string& text : routing.source_applications) source_applications_.push_back(normalise(text));
}

bool RoutingRules::is_source_table(const sql::Name& table) const {
  return std::ranges::any_of(source_tables_, [&](const Pattern& pattern) {
    return matches(pattern.name, table.name) &&
           (pattern.schema.empty() || table.schema.empty() || matches(pattern.schema, table.schema));
  });
}

bool RoutingRules::is_replica_function(const sql::Name& function) const {
  return std::ranges::any_of(replica_functions_, [&](const Pattern& pattern) {
    return matches(pattern.name, function.name) && (pattern.schema.empty() || matches(pattern.schema, function.schema));
  });
}

bool RoutingRules::is_source_application(std::string_view application) const {
  return std::ranges::any_of(source_applications_,
                             [&](const std::string& pattern) { return matches(pattern, application); });
}

}  // namespace tidemark
