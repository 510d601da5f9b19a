#include "protocol/sql/known_reads.hpp"

#include <doctest/doctest.h>

#include <random>

#include "tests/unit/sql/corpus.hpp"
#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

using namespace std::string_view_literals;

std::string padded(std::string_view text) { return std::string(KnownReads::min_size, ' ').append(text); }

std::string summary(const Statement& statement) {
  return std::to_string(static_cast<int>(statement.kind)) + " " + std::string(describe(statement.reason).name) + " " +
         listed(statement.traits) + " / " + listed(statement.relations) + " / " + listed(statement.functions) + " / " +
         std::to_string(statement.settings.size()) + " " + std::to_string(statement.controls.size()) + " " +
         std::to_string(statement.fingerprint);
}

struct Memory {
  void learn(const std::string& text, const Syntax& syntax) {
    for (std::size_t time = 0; time < KnownReads::misses_for_each_learnt; ++time) known.classify(text, syntax);
  }

  // Whether or not it does, the result must be that of a scan.
  bool recognises(const std::string& text, const Syntax& syntax) {
    INFO(text);
    const Statement& result = known.classify(text, syntax);
    REQUIRE(summary(result) == summary(classified(text, syntax)));
    return known.recognised(result);
  }

  KnownReads known;
};

TEST_CASE_FIXTURE(Memory, "a long read is recognised with other literals and comments") {
  for (const Syntax& syntax : {postgres, mysql, mariadb}) {
    learn(padded("SELECT f(a) FROM s.t WHERE b = 1 AND c = 'x' /*trace='1'*/"), syntax);
    CHECK(recognises(padded("SELECT f(a) FROM s.t WHERE b = 23.5e1 AND c = 'it''s' /*trace='abc'*/"), syntax));
    CHECK_FALSE(recognises(padded("SELECT f(a) FROM s.u WHERE b = 1 AND c = 'x' /*trace='1'*/"), syntax));
    CHECK_FALSE(recognises(padded("SELECT f(a) FROM s.t WHERE b = 1 AND c = 'x' /*trace='1'*/ FOR UPDATE"), syntax));
    CHECK_FALSE(recognises(padded("SELECT f(a) FROM s.t WHERE b = 1 AND c = 'x' /*tidemark_read='source'*/"), syntax));
    CHECK_FALSE(recognises(padded("SELECT f(a) FROM s.t WHERE b = 1 AND c = 'x'"), syntax));
  }
}

TEST_CASE_FIXTURE(Memory, "a literal that has a meaning is not passed over") {
  learn(padded("SELECT 'soon'::date FROM t"), postgres);
  CHECK_FALSE(recognises(padded("SELECT 'now'::date FROM t"), postgres));
  learn(padded("SELECT 'today'::time FROM t"), postgres);
  CHECK_FALSE(recognises(padded("SELECT 'noon'::time FROM t"), postgres));
  learn(padded("SELECT current_setting('a.b')"), postgres);
  CHECK_FALSE(recognises(padded("SELECT current_setting('port')"), postgres));
  learn(padded("SELECT 1 FROM t /* x */"), mysql);
  CHECK_FALSE(recognises(padded("SELECT 1 FROM t /*! FOR UPDATE */"), mysql));
  learn(padded(R"(SELECT '\' FROM t FOR UPDATE -- ')"), mysql);
  CHECK_FALSE(recognises(padded(R"(SELECT '\' FROM t FOR UPDATE -- ')"), {Dialect::mysql, false}));
}

TEST_CASE_FIXTURE(Memory, "a long list of literals is not remembered") {
  std::string text = padded("SELECT a FROM t WHERE b IN (0");
  for (std::size_t count = 0; count < KnownReads::max_variables; ++count) text += ", 1";
  learn(text += ")", postgres);
  CHECK_FALSE(recognises(text, postgres));
}

TEST_CASE("a read with any token replaced is classified as a scan would") {
  constexpr std::array replacements{
      "0"sv,    "7.5"sv,    ".5"sv,     "1e"sv,      "1e+3"sv,   "0x1F"sv,
      "5x"sv,   "''"sv,     "'a''b'"sv, "'now'"sv,   R"('\')"sv, "'a'\n'b'"sv,
      "'"sv,    "E'a'"sv,   "/**/"sv,   "/*/*a*/"sv, "/*!1*/"sv, "/*tidemark_read='a'*/"sv,
      "'\0'"sv, "/*\0*/"sv, "--"sv,     "\"a\""sv,   "$$a$$"sv,  ""sv};
  Corpus corpus(11);
  std::mt19937 random(11);
  const auto replace_a_token = [&](const std::string& text, const Syntax& syntax) {
    std::vector<std::string_view> tokens;
    Lexer lexer(text, syntax);
    Token token;
    for (lexer.next(token); token.type != Type::end; lexer.next(token)) {
      const bool is_literal = token.type == Type::string || token.type == Type::number || token.type == Type::comment;
      tokens.insert(tokens.end(), is_literal ? 20 : 1, token.text);
    }
    if (tokens.empty()) return text;
    const std::string_view old = tokens[random() % tokens.size()];
    return std::string(text).replace(static_cast<std::size_t>(old.data() - text.data()), old.size(),
                                     replacements[random() % replacements.size()]);
  };
  int recognised = 0;
  for (int sample = 0; sample < 3000; ++sample) {
    const Syntax syntax = std::array{postgres, mysql, mariadb}[random() % 3];
    std::string text;
    do {
      text = padded(corpus.next().text);
      if (sample % 2 == 0) text = replace_a_token(text, syntax);
    } while (classified(text, syntax).kind != Kind::read);
    Memory memory;
    memory.learn(text, syntax);
    for (int variant = 0; variant < 12; ++variant)
      recognised += memory.recognises(replace_a_token(text, syntax), syntax) ? 1 : 0;
  }
  CHECK(recognised > 1000);
}

}  // namespace
}  // namespace tidemark::sql
