// The functions of classifier.hpp that turn pieces of a statement into strings.
#include <algorithm>
#include <charconv>
#include <cstdint>

#include "protocol/sql/classifier.hpp"
#include "protocol/sql/lexer.hpp"
#include "protocol/sql/tags.hpp"

namespace tidemark::sql {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t max_postgres_name = 63;

// Reads at most `most` digits off the front of the text.
std::optional<std::uint32_t> take_number(std::string_view& text, std::size_t most, int base) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + std::min(most, text.size()), value, base);
  if (error != std::errc()) return {};
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

void append_utf8(std::string& out, std::uint32_t code) {
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  const int later_bytes = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>(0xFF80U >> later_bytes | code >> (6 * later_bytes)));
  for (int shift = 6 * (later_bytes - 1); shift >= 0; shift -= 6) {
    out.push_back(static_cast<char>(0x80U | (code >> shift & 0x3FU)));
  }
}

char translate(char c, std::string_view from, std::string_view to) {
  const std::size_t at = from.find(c);
  return at == npos ? c : to[at];
}

// These two read what follows a backslash off the front of `text`, which is not empty.
void take_postgres_escape(std::string& out, std::string_view& text) {
  if (const auto octal = take_number(text, 3, 8)) return out.push_back(static_cast<char>(*octal));
  const char c = text[0];
  text.remove_prefix(1);
  if (c == 'x') return out.push_back(static_cast<char>(take_number(text, 2, 16).value_or('x')));
  if (c != 'u' && c != 'U') return out.push_back(translate(c, "bfnrt", "\b\f\n\r\t"));
  std::uint32_t code = take_number(text, c == 'u' ? 4 : 8, 16).value_or(c);
  if (code >= 0xD800 && code < 0xDC00 && text.starts_with("\\u")) {
    text.remove_prefix(2);
    code = 0x10000 + ((code & 0x3FFU) << 10U) + (take_number(text, 4, 16).value_or(0) & 0x3FFU);
  }
  append_utf8(out, code);
}

void take_mysql_escape(std::string& out, std::string_view& text) {
  using namespace std::string_view_literals;
  if (text[0] == '%' || text[0] == '_') out.push_back('\\');
  out.push_back(translate(text[0], "0bnrtZ", "\0\b\n\r\t\x1A"sv));
  text.remove_prefix(1);
}

void append_unquoted(std::string& out, std::string_view quoted, void (*take_escape)(std::string&, std::string_view&)) {
  for (std::string_view text = strip_quotes(quoted); !text.empty();) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '\\' && take_escape != nullptr && !text.empty()) {
      take_escape(out, text);
      continue;
    }
    if (c == quoted[0] && text.starts_with(c)) text.remove_prefix(1);
    out.push_back(c);
  }
}

std::string decode_tag(std::string_view literal) {
  std::string out;
  for (std::string_view text = strip_quotes(literal); !text.empty();) {
    if (text.size() > 1 && text[0] == '\\') text.remove_prefix(1);
    std::string_view rest = text.substr(1);
    const auto byte = text[0] == '%' ? take_number(rest, 2, 16) : std::nullopt;
    const bool escaped = byte && rest.size() + 3 == text.size();
    out.push_back(escaped ? static_cast<char>(*byte) : text[0]);
    text.remove_prefix(escaped ? 3 : 1);
  }
  return out;
}

void trim_end(std::string& text, std::string_view unwanted) { text.erase(text.find_last_not_of(unwanted) + 1); }

// The inside of a comment without its tags and their commas. Nothing if it has no tag.
std::optional<std::string> other_content(std::string_view comment) {
  std::string_view rest = comment.substr(2, comment.size() - 4);
  std::optional<std::string> kept;
  const char* from = rest.data();
  for (; const auto tag = take_tag(rest); from = rest.data()) {
    if (!kept) kept.emplace();
    kept->append(from, tag->text.data());
    if (rest.starts_with(',')) {
      rest.remove_prefix(1);
    } else if (kept->ends_with(',')) {
      kept->pop_back();
    }
  }
  if (kept) kept->append(from, rest.data() + rest.size());
  return kept;
}

// Whether the text, put between /* and */, would be that one ordinary comment.
bool is_inert(std::string_view content) {
  return !content.contains("*/") && !content.contains("/*") && !content.ends_with('/') && !content.starts_with('!') &&
         !content.starts_with("M!");
}

}  // namespace

void append_identifier(std::string& out, std::string_view as_written, Dialect dialect) {
  const std::size_t start = out.size();
  if (strip_quotes(as_written).size() != as_written.size()) {
    append_unquoted(out, as_written, nullptr);
  } else {
    for (const char c : as_written) out.push_back(dialect == Dialect::postgres ? to_lower(c) : c);
  }
  if (dialect != Dialect::postgres || out.size() - start <= max_postgres_name) return;
  // The server does not cut inside a UTF-8 character.
  std::size_t end = start + max_postgres_name;
  while (end > start && (static_cast<unsigned char>(out[end]) & 0xC0U) == 0x80U) --end;
  out.resize(end);
}

std::string unquote(std::string_view literal, const Syntax& syntax) {
  const bool postgres = syntax.dialect == Dialect::postgres;
  if (postgres && literal.starts_with('$')) {
    const std::size_t tag = literal.find('$', 1) + 1;
    return std::string(literal.substr(tag, literal.size() - 2 * tag));
  }
  const bool prefixed = postgres && starts_with_word(literal, "e'");
  if (prefixed) literal.remove_prefix(1);
  std::string out;
  if (literal.starts_with('\'') || (literal.starts_with('"') && !postgres && !syntax.ansi_quotes)) {
    const auto take_escape = postgres ? take_postgres_escape : take_mysql_escape;
    append_unquoted(out, literal, prefixed || syntax.backslash_escapes ? take_escape : nullptr);
  } else {
    append_identifier(out, literal, syntax.dialect);
  }
  return out;
}

std::string value_of(const Control& control, const Syntax& syntax) {
  if (control.action == Control::Action::set_for_statement) return decode_tag(control.literal);
  return unquote(control.literal, syntax);
}

std::string without_literals(std::string_view text, const Syntax& syntax) {
  constexpr std::size_t max_size = 240;
  std::string out;
  Lexer lexer(text, syntax);
  Token token;
  const char* previous_end = nullptr;
  for (lexer.next(token); token.type != Type::end; lexer.next(token)) {
    if (token.type == Type::comment) continue;
    if (out.size() + token.text.size() > max_size && out.size() > max_size / 2) return out + " ...";
    if (previous_end != nullptr && previous_end != token.text.data()) out += ' ';
    previous_end = token.text.data() + token.text.size();
    const bool literal = token.type == Type::string || token.type == Type::encoded_string ||
                         token.type == Type::number || (token.type == Type::word && is_digit(token.text.front()));
    out += literal ? "?" : token.text.substr(0, max_size);
  }
  return lexer.failed() ? "(not understood)" : out;
}

std::string without_tags(std::string_view text, const Syntax& syntax) {
  std::string out;
  std::string_view rest = text;
  Lexer lexer(text, syntax);
  Token token;
  for (lexer.next(token); token.type != Type::end; lexer.next(token)) {
    const auto content = token.type == Type::comment ? other_content(token.text) : std::nullopt;
    if (!content || !is_inert(*content)) continue;
    out.append(rest.data(), token.text.data());
    rest = {token.text.data() + token.text.size(), text.data() + text.size()};
    if (content->find_first_not_of(spaces) != npos) {
      out.append("/*").append(*content).append("*/");
    } else if (out.empty()) {
      rest.remove_prefix(std::min(rest.find_first_not_of(spaces), rest.size()));
    } else if (rest.find_first_not_of("; \t\r\n") == npos) {
      trim_end(out, " ");
    } else {
      out.append("/**/");  // it still parts two tokens
    }
  }
  return out.append(rest);
}

}  // namespace tidemark::sql
