// Holds the classifier to PostgreSQL's own parser.
#include <doctest/doctest.h>
#include <pg_query.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "tests/unit/sql/corpus.hpp"
#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

constexpr std::size_t npos = std::string_view::npos;
using Names = std::set<std::string>;

// The tree as JSON. A key can be found by its text, since quotes inside strings are escaped.
std::optional<std::string> parse(const std::string& text) {
  const PgQueryParseResult result = pg_query_parse(text.c_str());
  std::optional<std::string> tree;
  if (result.error == nullptr) tree = result.parse_tree;
  pg_query_free_parse_result(result);
  return tree;
}

// Reads the JSON string whose content starts at `at`, and moves past it.
std::string read_string(std::string_view tree, std::size_t& at) {
  constexpr std::string_view letters = "nrt";
  std::string out;
  for (; tree[at] != '"'; ++at) {
    const bool escaped = tree[at] == '\\';
    at += escaped ? 1 : 0;
    const std::size_t letter = escaped ? letters.find(tree[at]) : npos;
    out += letter == npos ? tree[at] : "\n\r\t"[letter];
  }
  ++at;
  return out;
}

bool skip(std::string_view tree, std::size_t& at, std::string_view wanted) {
  if (!tree.substr(at).starts_with(wanted)) return false;
  at += wanted.size();
  return true;
}

Names relations_in(std::string_view tree) {
  Names names;
  for (std::size_t at = tree.find("name\":\""); at != npos; at = tree.find("name\":\"", at + 1)) {
    at = tree.rfind('"', at);
    std::string schema;
    if (skip(tree, at, R"("schemaname":")")) {
      schema = read_string(tree, at);
      ++at;
    }
    if (skip(tree, at, R"("relname":")")) {
      names.insert(schema + "." + read_string(tree, at));
    } else {
      at = tree.find(':', at);
    }
  }
  return names;
}

// Without the built-ins that the corpus uses, or that the parser makes out of syntax.
Names functions_in(std::string_view tree) {
  static const Names built_in{"lower",       "count", "extract", "substring", "btrim", "timezone",
                              "like_escape", "time",  "left",    "like",      "point"};
  constexpr std::string_view key = R"("funcname":)";
  Names names;
  for (std::size_t at = tree.find(key); at != npos; at = tree.find(key, at)) {
    at += key.size();
    std::string schema;
    std::string name;
    while (skip(tree, at, R"([{"String":{"sval":")") || skip(tree, at, R"(}},{"String":{"sval":")")) {
      schema = std::exchange(name, read_string(tree, at));
    }
    if (!built_in.contains(name) || !(schema.empty() || schema == "pg_catalog"))
      names.insert(schema.append(".") + name);
  }
  return names;
}

bool only_reads(std::string_view tree) {
  for (std::size_t at = tree.find("Stmt\":"); at != npos; at = tree.find("Stmt\":", at + 1)) {
    const std::string_view before = tree.substr(0, at);
    if (!before.ends_with("\"Select") && !before.ends_with("\"Copy")) return false;
  }
  const auto has = [&](std::string_view key) { return tree.contains(key); };
  return !has("\"LockingClause\":") && !has("\"intoClause\":") && !has("\"is_from\":") && !has("\"filename\":");
}

template <typename List>
Names stored(const List& list) {
  Names names;
  for (const Name& name : list) {
    std::string out;
    append_identifier(out, name.schema, Dialect::postgres);
    append_identifier(out.append("."), name.name, Dialect::postgres);
    names.insert(out);
  }
  return names;
}

std::string missing(const Names& wanted, const Names& present) {
  std::string out;
  for (const std::string& name : wanted) {
    if (!present.contains(name)) out.append(name).append(" ");
  }
  return out;
}

TEST_CASE("PostgreSQL's parser agrees about what is a plain read, and what it names") {
  constexpr int samples = 40'000;
  Corpus corpus(1);
  int plain_reads = 0;
  int mutated_plain_reads = 0;
  int refused = 0;
  for (int i = 0; i < samples; ++i) {
    const Corpus::Sample sample = corpus.next();
    const Statement statement = classified(sample.text, postgres);
    const auto tree = parse(sample.text);
    if (!tree) continue;
    INFO(sample.text);
    if (!sample.mutated) REQUIRE((statement.kind == Kind::read) == !sample.hazardous);
    if (statement.kind != Kind::read) {
      ++refused;
      continue;
    }
    ++(sample.mutated ? mutated_plain_reads : plain_reads);
    REQUIRE(only_reads(*tree));
    REQUIRE(missing(relations_in(*tree), stored(statement.relations)) == "");
    REQUIRE(missing(functions_in(*tree), stored(statement.functions)) == "");
    if (sample.mutated) continue;
    REQUIRE(missing(stored(statement.relations), relations_in(*tree)) == "");
    REQUIRE(missing(stored(statement.functions), functions_in(*tree)) == "");
  }
  CHECK(plain_reads > samples / 4);
  CHECK(mutated_plain_reads > samples / 100);
  CHECK(refused > samples / 20);
}

}  // namespace
}  // namespace tidemark::sql
