#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/sql/findings.hpp"
#include "protocol/sql/lexer.hpp"

namespace tidemark::sql {

// The current token and the one after it. Comments are passed over, and their tags reported.
// To look further ahead, or to try a reading that may not fit, work on a copy.
class Cursor {
 public:
  Cursor(std::string_view text, const Syntax& syntax, Findings& found) : lexer_(text, syntax), found_(&found) {
    fetch(tokens_[0]);
    fetch(tokens_[1]);
  }

  Findings& found() const { return *found_; }
  const Lexer& lexer() const { return lexer_; }
  bool postgres() const { return found_->postgres(); }

  const Token& token() const { return tokens_[current_]; }
  const Token& next() const { return tokens_[current_ ^ 1U]; }
  Keyword keyword() const { return token().keyword; }
  bool at_end() const { return token().ends_statement(); }

  // Of the tokens passed so far.
  std::size_t parameters_passed() const { return parameters_passed_; }
  std::uint32_t last_executable_comment() const { return last_executable_comment_; }

  void advance() {
    Token& passed = tokens_[current_];
    parameters_passed_ += passed.type == Type::parameter ? 1 : 0;
    last_executable_comment_ = passed.executable_comment;
    fetch(passed);
    current_ ^= 1U;
  }

  // Returns the text of the token that it passes.
  std::string_view take() {
    const std::string_view text = token().text;
    advance();
    return text;
  }

  template <typename... Wanted>
  bool at(Wanted... any_of) const {
    return (matches(token(), any_of) || ...);
  }

  template <typename... Wanted>
  bool next_is(Wanted... any_of) const {
    return (matches(next(), any_of) || ...);
  }

  template <typename... Wanted>
  bool accept(Wanted... any_of) {
    if (!at(any_of...)) return false;
    advance();
    return true;
  }

  // Passes both tokens or neither.
  template <typename First, typename Second>
  bool accept_pair(First first, Second second) {
    if (!at(first) || !next_is(second)) return false;
    advance();
    advance();
    return true;
  }

  // Stops at the end of the statement at the latest.
  template <typename... Wanted>
  bool skip_to(Wanted... any_of) {
    while (!at_end() && !at(any_of...)) advance();
    return !at_end();
  }

  void skip_statement() { skip_to(); }

 private:
  static bool matches(const Token& token, Keyword keyword) { return token.keyword == keyword; }
  static bool matches(const Token& token, Type type) { return token.type == type; }
  static bool matches(const Token& token, char symbol) { return token.type == Type::symbol && token.text[0] == symbol; }

  void fetch(Token& token) {
    for (lexer_.next(token); token.type == Type::comment; lexer_.next(token)) found_->add_tags(token.text);
  }

  Lexer lexer_;
  Findings* found_;
  std::array<Token, 2> tokens_;
  unsigned current_ = 0;
  std::uint32_t last_executable_comment_ = 0;
  std::size_t parameters_passed_ = 0;
};

// What one statement is.
struct Verdict {
  Kind kind = Kind::other;
  Reason reason = Reason::not_understood;
  bool stays_in_transaction = false;
};

}  // namespace tidemark::sql
