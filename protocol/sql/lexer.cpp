#include "protocol/sql/lexer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace tidemark::sql {
namespace {

constexpr auto word_bytes = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    const char c = to_lower(static_cast<char>(byte));
    table[byte] = (c >= 'a' && c <= 'z') || is_digit(c) || c == '_' || c == '$' || is_high(c);
  }
  return table;
}();

bool in_word(char c) { return word_bytes[static_cast<unsigned char>(c)]; }

// In Shift JIS, GBK, Big5 and their kin, the second byte of a character can be ASCII from ':' up.
bool may_hide_punctuation(std::string_view text) {
  const auto hides = [](char first, char second) { return is_high(first) && second >= ':' && !in_word(second); };
  return std::ranges::adjacent_find(text, hides) != text.end();
}

// MySQL takes the no-break space of a single-byte character set for a space. In UTF-8 these bytes never come first.
bool may_hide_space(std::string_view word) {
  char before = ' ';
  for (const char c : word) {
    if ((c == '\xA0' || c == '\xFF') && !is_high(before)) return true;
    before = c;
  }
  return false;
}

bool is_literal(Type type) { return type >= Type::string && type <= Type::parameter; }

}  // namespace

Lexer::Lexer(std::string_view text, const Syntax& syntax)
    : at_(text.data()),
      end_(text.data() + text.size()),
      words_(&words_of(syntax.dialect)),
      syntax_(syntax),
      postgres_(syntax.dialect == Dialect::postgres) {
  if (syntax.charset == Charset::multibyte && may_hide_punctuation(text)) fail();
}

// Flattened, because calls would cost as much as most tokens do.
[[gnu::flatten]] void Lexer::next(Token& token) {
  token.word = nullptr;
  token.keyword = no_keyword;
  token.reserved = false;
  const bool more = skip_space();
  const char* start = at_;
  std::uint64_t hash = 0;
  Type type = more ? scan(token, hash) : Type::end;
  token.text = {start, static_cast<std::size_t>(at_ - start)};
  token.executable_comment = 0;
  if (in_executable_comment_) [[unlikely]] {
    // A server that skips the comment does not heed quotes in it, so it would see another end.
    token.executable_comment = executable_comments_;
    const bool unclear = token.text.contains("*/") || token.text.contains("/*");
    if (unclear || type == Type::end || type == Type::semicolon) type = fail();
  }
  token.type = type;
  if (type == Type::comment) return;
  previous_ = type;
  if (type <= Type::semicolon) return;
  if (type != Type::word) hash = is_literal(type) ? 1 : hash_word(token.text);
  fingerprint_ = (std::rotl(fingerprint_, 23) ^ hash) * hash_multiplier;
}

Type Lexer::take(std::size_t size, Type type) {
  at_ += size;
  return type;
}

Type Lexer::fail() {
  failed_ = true;
  at_ = end_;
  return Type::end;
}

// Returns whether a token follows.
bool Lexer::skip_space() {
  while (at_ != end_) {
    const char c = *at_;
    if (c > '/') return true;
    if (is_space(c)) {
      ++at_;
    } else if (at_line_comment()) {
      skip_line();
    } else if (c == '*' && in_executable_comment_ && peek(1) == '/') {
      at_ += 2;
      in_executable_comment_ = false;
    } else if (c != '/' || !enter_executable_comment()) {
      return true;
    }
  }
  return false;
}

bool Lexer::at_line_comment() const {
  if (peek() == '#') return !postgres_;
  if (peek() != '-' || peek(1) != '-') return false;
  const auto after = static_cast<unsigned char>(peek(2));
  return postgres_ || after <= ' ' || after >= 0x7F;
}

void Lexer::skip_line() {
  // Whether a byte above ASCII is the space that MySQL wants after `--` depends on the character set.
  const bool unclear = in_executable_comment_ || (!postgres_ && peek() == '-' && is_high(peek(2)));
  at_ = std::find_if(at_, end_, [&](char c) { return c == '\n' || c == '\0' || (c == '\r' && postgres_); });
  if (unclear) fail();
}

bool Lexer::enter_executable_comment() {
  if (postgres_ || in_executable_comment_ || !(rest().starts_with("/*!") || rest().starts_with("/*M!"))) return false;
  at_ += peek(2) == '!' ? 3 : 4;
  while (is_digit(peek())) ++at_;
  in_executable_comment_ = true;
  ++executable_comments_;
  return true;
}

Type Lexer::scan(Token& token, std::uint64_t& hash) {
  const char c = *at_;
  if (in_word(c)) {
    if (is_digit(c)) return number(token, hash);
    return c == '$' && postgres_ ? dollar() : word(token, hash);
  }
  switch (c) {
    case ',':
      return take(1, Type::comma);
    case '(':
      return take(1, Type::open);
    case ')':
    case ']':
    case '}':
      return take(1, Type::close);
    case '[':  // MariaDB's MSSQL mode quotes names with it
      return postgres_ ? take(1, Type::open_other) : fail();
    case '{':
      return take(1, Type::open_other);
    case ';':
      return take(1, Type::semicolon);
    case '=':
      return take(1, Type::equals);
    case '\'':
      return string(syntax_.backslash_escapes, Type::string);
    case '"':
      if (postgres_ || syntax_.ansi_quotes) return quoted_name();
      return quoted(syntax_.backslash_escapes, Type::string);
    case '`':
      return postgres_ ? take(1, Type::symbol) : quoted_name();
    case '.': {
      if (peek(1) == '.') return take(2, Type::symbol);
      const bool after_name = (previous_ == Type::word || previous_ == Type::quoted_name) && !is_space(at_[-1]);
      return is_digit(peek(1)) && (postgres_ || !after_name) ? number(token, hash) : take(1, Type::dot);
    }
    case ':':
      if (peek(1) == '=') return take(2, Type::assign);
      return peek(1) == ':' ? take(2, Type::cast) : take(1, Type::symbol);
    case '?':
      return take(1, postgres_ ? Type::symbol : Type::parameter);
    case '@':
      return postgres_ ? take(1, Type::symbol) : variable();
    case '/':
      return peek(1) == '*' ? block_comment() : take(1, Type::symbol);
    case '\\':
    case '\0':
      return fail();
    default:
      return take(1, Type::symbol);
  }
}

Type Lexer::word(Token& token, std::uint64_t& hash) {
  const char* start = at_;
  const char* at = start;
  char all_bits = 0;
  for (; at != end_ && in_word(*at); ++at) {
    hash = hash_step(hash, *at);
    all_bits = static_cast<char>(all_bits | *at);
  }
  at_ = at;
  const std::string_view text(start, static_cast<std::size_t>(at - start));
  bool is_name = previous_ == Type::dot;
  if (postgres_) {
    if (text.size() == 1 && (peek() == '\'' || peek() == '&')) {
      const Type type = prefixed_string(to_lower(*start));
      if (type != Type::word) return type;
    }
  } else {
    if (is_high(all_bits) && may_hide_space(text)) return fail();
    // MySQL has dollar quotes from 8.1 on. Before, this is a name.
    if (*start == '$' && syntax_.dialect == Dialect::mysql && text.substr(1).contains("$")) return fail();
    is_name = is_name || (peek() == '.' && in_word(peek(1)));
  }
  token.word = words_->find(text, hash);
  if (token.word != nullptr && !is_name) {
    token.keyword = token.word->keyword;
    token.reserved = token.word->is(Word::reserved);
  }
  return Type::word;
}

Type Lexer::number(Token& token, std::uint64_t& hash) {
  if (!postgres_ && previous_ == Type::dot && is_digit(peek())) return word(token, hash);
  const char* start = at_;
  const auto skip_digits = [this] { at_ = std::find_if_not(at_, end_, is_digit); };
  skip_digits();
  const char* integer_end = at_;
  if (peek() == '.' && peek(1) != '.') {
    ++at_;
    skip_digits();
  }
  if (to_lower(peek()) == 'e') {
    const std::size_t digit = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if (is_digit(peek(digit))) {
      at_ += digit;
      skip_digits();
    }
  }
  if (postgres_ || at_ != integer_end || !in_word(peek())) return Type::number;
  // In MySQL a name can start with digits.
  at_ = start;
  if (peek() == '0' && (peek(1) == 'x' || peek(1) == 'b')) {
    const std::size_t size =
        std::min(rest().find_first_not_of(peek(1) == 'x' ? "0123456789abcdefABCDEF" : "01", 2), left());
    if (size > 2 && !in_word(peek(size))) return take(size, Type::number);
  }
  return word(token, hash);
}

// Returns Type::word if the letter is not the prefix of a PostgreSQL string.
Type Lexer::prefixed_string(char prefix) {
  if (peek() == '\'') {
    if (prefix == 'e') return string(true, Type::string);
    if (prefix == 'b' || prefix == 'x') return string(false, Type::encoded_string);
  } else if (prefix == 'u') {
    if (peek(1) == '"') return fail();
    if (peek(1) == '\'') {
      ++at_;
      return string(false, Type::encoded_string);
    }
  }
  return Type::word;
}

Type Lexer::string(bool backslashes, Type type) {
  type = quoted(backslashes, type);
  while (postgres_ && continues_string()) type = quoted(backslashes, Type::encoded_string);
  return type;
}

// PostgreSQL joins strings that have a line break between them, and reads the second by the rules of the first.
bool Lexer::continues_string() {
  const char* string_end = at_;
  bool line_break = false;
  while (is_space(peek()) || at_line_comment()) {
    line_break = line_break || peek() == '\n' || peek() == '\r';
    if (is_space(peek())) {
      ++at_;
    } else {
      skip_line();
    }
  }
  if (line_break && peek() == '\'') return true;
  at_ = string_end;
  return false;
}

Type Lexer::quoted(bool backslashes, Type type) {
  const char quote = *at_++;
  while (const auto* found = static_cast<const char*>(std::memchr(at_, quote, left()))) {
    const char* escapes = found;
    while (backslashes && escapes != at_ && escapes[-1] == '\\') --escapes;
    at_ = found + 1;
    if ((found - escapes) % 2 != 0) continue;
    if (peek() != quote) return type;
    ++at_;
  }
  return fail();
}

Type Lexer::quoted_name() {
  const char* start = at_;
  const Type type = quoted(false, Type::quoted_name);
  return std::find(start, at_, '\0') == at_ ? type : fail();
}

Type Lexer::dollar() {
  if (is_digit(peek(1))) {
    at_ = std::find_if_not(at_ + 1, end_, is_digit);
    return Type::parameter;
  }
  std::size_t size = 1;
  while (peek(size) != '$' && in_word(peek(size))) ++size;
  if (peek(size) != '$') return fail();
  // A tag has no `$` inside, so each comparison ends by the next `$`, and the search is linear.
  const std::string_view tag = rest().substr(0, size + 1);
  const std::size_t close = rest().find(tag, tag.size());
  return close == std::string_view::npos ? fail() : take(close + tag.size(), Type::string);
}

Type Lexer::variable() {
  ++at_;
  if (peek() == '@') return take(1, Type::system_prefix);
  if (peek() == '`') return quoted(false, Type::user_variable);
  if (peek() == '\'') return quoted(syntax_.backslash_escapes, Type::user_variable);
  if (peek() == '"') return quoted(syntax_.backslash_escapes && !syntax_.ansi_quotes, Type::user_variable);
  while (in_word(peek()) || peek() == '.') ++at_;
  return Type::user_variable;
}

Type Lexer::block_comment() {
  at_ += 2;
  for (std::size_t depth = 1; peek() != '\0';) {
    if (*at_ == '*' && peek(1) == '/') {
      at_ += 2;
      if (--depth == 0) return Type::comment;
    } else if (postgres_ && *at_ == '/' && peek(1) == '*') {
      at_ += 2;
      ++depth;
    } else {
      ++at_;
    }
  }
  return fail();
}

}  // namespace tidemark::sql
