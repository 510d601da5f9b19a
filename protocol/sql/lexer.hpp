#pragma once

#include <cstdint>
#include <string_view>

#include "protocol/sql/statement.hpp"
#include "protocol/sql/words.hpp"

namespace tidemark::sql {

enum class Type : std::uint8_t {
  end,
  semicolon,
  word,
  quoted_name,
  string,
  encoded_string,  // one that unquote() does not read: B'', X'', U&'', or continued on the next line
  number,
  parameter,
  user_variable,  // @name
  system_prefix,  // @@
  open,           // (
  open_other,     // [ or {
  close,          // any of the three
  comma,
  dot,
  cast,    // ::
  assign,  // :=
  equals,
  symbol,
  comment,  // only /* */, which can hold tags
};

struct Token {
  std::string_view text;
  const Word* word = nullptr;  // of an unquoted word that the dialect's table has
  Type type = Type::end;
  Keyword keyword = no_keyword;  // none where a word must be a name, as after a dot
  bool reserved = false;
  std::uint32_t executable_comment = 0;  // which /*! */ it is in, counted from 1

  bool is_name() const { return type == Type::quoted_name || (type == Type::word && !reserved); }
  bool is_label() const { return type == Type::quoted_name || type == Type::word; }
  bool ends_statement() const { return type == Type::end || type == Type::semicolon; }
};

// Splits text as the server does. Where it cannot be sure of that, it fails, and yields only Type::end from there on.
class Lexer {
 public:
  Lexer(std::string_view text, const Syntax& syntax);

  void next(Token& token);

  bool failed() const { return failed_; }
  bool saw_executable_comment() const { return executable_comments_ != 0; }
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  char peek(std::size_t ahead = 0) const { return ahead < left() ? at_[ahead] : '\0'; }
  std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }
  std::string_view rest() const { return {at_, left()}; }
  Type take(std::size_t size, Type type);
  Type fail();

  bool skip_space();
  bool at_line_comment() const;
  void skip_line();
  bool enter_executable_comment();

  Type scan(Token& token, std::uint64_t& hash);
  Type word(Token& token, std::uint64_t& hash);
  Type number(Token& token, std::uint64_t& hash);
  Type prefixed_string(char prefix);
  Type string(bool backslashes, Type type);
  bool continues_string();
  Type quoted(bool backslashes, Type type);
  Type quoted_name();
  Type dollar();
  Type variable();
  Type block_comment();

  const char* at_;
  const char* end_;
  const WordTable* words_;
  std::uint64_t fingerprint_ = 0;
  std::uint32_t executable_comments_ = 0;
  Syntax syntax_;
  bool postgres_;
  bool in_executable_comment_ = false;
  bool failed_ = false;
  Type previous_ = Type::end;
};

}  // namespace tidemark::sql
