#include <doctest/doctest.h>

#include <random>
#include <vector>

#include "tests/unit/sql/corpus.hpp"
#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

using namespace std::string_view_literals;

std::string numbered(std::string text, std::string_view before, std::string_view after, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) text.append(before).append(std::to_string(i)).append(after);
  return text;
}

Reason reason_of(std::string_view text, const Syntax& syntax) { return classified(text, syntax).reason; }

TEST_CASE("quoting follows the session's syntax") {
  constexpr auto backslash = R"(SELECT '\' FROM t FOR UPDATE -- ')";
  CHECK(reason_of(backslash, mysql) == Reason::no_data);
  CHECK(reason_of(backslash, {Dialect::mysql, false}) == Reason::lock);
  CHECK(reason_of(backslash, {Dialect::postgres, true}) == Reason::no_data);
  CHECK(listed(classified(R"(SELECT 1 FROM "t\")", {Dialect::mysql, true, true}).relations) == R"("t\")");
  CHECK(reason_of("SELECT 1 -- \r FOR UPDATE", postgres) == Reason::lock);
  CHECK(reason_of("SELECT 1 -- \r FOR UPDATE", mysql) == Reason::no_data);
}

TEST_CASE("bytes whose meaning depends on the character set are not understood") {
  const Syntax multibyte{Dialect::mysql, true, false, Charset::multibyte};
  constexpr auto hidden_backslash = "SELECT '\x95\\' FROM t FOR UPDATE -- '";
  CHECK(reason_of(hidden_backslash, mysql) == Reason::no_data);
  CHECK(reason_of(hidden_backslash, multibyte) == Reason::not_understood);
  CHECK(reason_of("SELECT `\x95`, 1 -- `", multibyte) == Reason::not_understood);
  CHECK(reason_of("SELECT '\x95\x95', '\x95z'", multibyte) == Reason::no_data);
  CHECK(reason_of("SELECT 1 FROM t FOR\xA0UPDATE", mysql) == Reason::not_understood);
  CHECK(reason_of("SELECT voil\xC3\xA0 FROM t", mysql) == Reason::plain_read);
}

TEST_CASE("a NUL is understood only in a string") {
  CHECK(reason_of("SELECT '\0'"sv, mysql) == Reason::no_data);
  for (const auto text : {"SELECT 1\0"sv, "SELECT 1 -- \0\n"sv, "SELECT 1 /* \0 */"sv, "SELECT `\0`"sv}) {
    CHECK(reason_of(text, mysql) == Reason::not_understood);
  }
}

TEST_CASE("past a limit nothing is a plain read") {
  const auto nested = [](std::size_t depth) { return std::string(depth, '(') + "SELECT 1" + std::string(depth, ')'); };
  CHECK(reason_of(nested(max_depth), postgres) == Reason::no_data);
  CHECK(reason_of(nested(max_depth + 1), postgres) == Reason::too_complex);
  CHECK(reason_of(nested(1'000'000), mysql) == Reason::too_complex);

  CHECK(reason_of(numbered("SELECT 1 FROM t0", ", t", "", max_names), postgres) == Reason::plain_read);
  for (const std::string& text :
       {numbered("SELECT 1 FROM t0", ", t", "", max_names + 1), numbered("SELECT 1", ", f", "()", max_names + 1),
        numbered("SELECT 1", ", current_setting('a.b", "')", max_settings + 1),
        numbered("SELECT 1", "/*tidemark_session='", "'*/", max_controls + 1)}) {
    const Statement statement = classified(text, postgres);
    CHECK(statement.kind != Kind::read);
    CHECK(statement.reason == Reason::too_complex);
    CHECK(statement.traits.names_overflowed);
  }
}

TEST_CASE("a Statement keeps nothing of the text before") {
  Statement statement;
  classify("SELECT f(), @@a, @tidemark_token FROM t; KILL QUERY 5; START TRANSACTION READ ONLY", mysql, statement);
  classify("SELECT 1", mysql, statement);
  CHECK(listed(statement.traits).empty());
  CHECK(statement.relations.size() + statement.functions.size() + statement.settings.size() +
            statement.controls.size() ==
        0);
  CHECK(statement.kill_id == 0);
  CHECK_FALSE(statement.modes.read_only.has_value());
}

TEST_CASE("the fingerprint ignores literals, comments and spacing, and nothing else") {
  const auto fingerprint = [](std::string_view text) { return classified(text, postgres).fingerprint; };
  const std::uint64_t plain = fingerprint("SELECT a FROM t WHERE b = 1");
  CHECK(fingerprint("/* x */ select  a\nFROM t WHERE b='y';") == plain);
  CHECK(fingerprint("SELECT a FROM t WHERE b = $1 -- x") == plain);
  for (const char* other :
       {"SELECT a FROM u WHERE b = 1", "SELECT b FROM t WHERE a = 1", "SELECT a FROM t WHERE b < 1"}) {
    CHECK(fingerprint(other) != plain);
  }
}

TEST_CASE("damaged text is classified without reading outside it") {
  Corpus corpus(2);
  std::mt19937 random(2);
  constexpr auto bytes = "'\"`\\/*-#!$@?;:.,()[]{}<= \n\0\xA0"sv;
  for (int i = 0; i < 3000; ++i) {
    std::string text = corpus.next().text + " ";
    text[random() % text.size()] = bytes[random() % bytes.size()];
    // An allocation of the exact size, so that a sanitizer sees a read past the end.
    const std::vector<char> cut(text.data(), text.data() + random() % text.size());
    const std::string_view view(cut.data(), cut.size());
    for (const Syntax& syntax : {postgres, mysql, mariadb}) {
      for (const auto classifier : {classify, classify_routine}) {
        Statement statement;
        classifier(view, syntax, statement);
        for (const Name& relation : statement.relations) REQUIRE(view.find(relation.name) != std::string_view::npos);
        if (statement.kind == Kind::read) REQUIRE_FALSE((statement.traits.may_commit || statement.traits.leaves_state));
      }
    }
  }
}

}  // namespace
}  // namespace tidemark::sql
