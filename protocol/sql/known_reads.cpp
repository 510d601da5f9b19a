#include "protocol/sql/known_reads.hpp"

#include "protocol/sql/classifier.hpp"
#include "protocol/sql/references.hpp"
#include "protocol/sql/tags.hpp"

namespace tidemark::sql {
namespace {

// In any other statement a literal can name a setting, or be the value of one.
bool is_plain_read(const Statement& statement) {
  return statement.kind == Kind::read && statement.settings.empty() && statement.controls.empty();
}

// Whether a plain read is the same whatever this token holds.
bool is_variable(const Token& token) {
  std::string_view text = token.text;
  switch (token.type) {
    case Type::number:
      return is_digit(text[0]);
    case Type::string:
      return text[0] == '\'' && !names_transaction_time(text);
    case Type::comment:
      return !take_tag(text);
    default:
      return false;
  }
}

}  // namespace

// The token before a variable one looks at no more than its first byte, and all of one type start alike.
bool KnownReads::Read::matches(std::string_view other) const {
  const char* fixed = text.data();
  for (const Token& variable : variables) {
    const std::string_view before(fixed, variable.text.data());
    if (!other.starts_with(before)) return false;
    other.remove_prefix(before.size());
    Token token;
    Lexer(other, syntax).next(token);
    if (token.type != variable.type || token.text.data() != other.data() || !is_variable(token)) return false;
    other.remove_prefix(token.text.size());
    fixed = variable.text.data() + variable.text.size();
  }
  return other == std::string_view(fixed, text.data() + text.size());
}

std::unique_ptr<KnownReads::Read> KnownReads::learn(std::string_view text, const Syntax& syntax) {
  auto read = std::make_unique_for_overwrite<Read>();
  read->text = text;
  read->syntax = syntax;
  Lexer lexer(read->text, syntax);
  Token token;
  for (lexer.next(token); token.type != Type::end; lexer.next(token)) {
    if (is_variable(token)) read->variables.push_back(token);
    if (read->variables.size() > max_variables) return nullptr;
  }
  sql::classify(read->text, syntax, read->statement);
  return read;
}

const Statement& KnownReads::classify(std::string_view text, const Syntax& syntax) {
  // In a multibyte character set, the lexer judges the text as a whole.
  if (text.size() < min_size || text.size() > max_size || syntax.charset != Charset::ascii_safe) {
    sql::classify(text, syntax, scratch_);
    return scratch_;
  }
  Group& group = groups_[std::hash<std::string_view>{}(text.substr(0, key_size)) % group_count];
  for (const std::unique_ptr<Read>& read : group.reads) {
    if (read && read->syntax == syntax && read->matches(text)) return read->statement;
  }
  sql::classify(text, syntax, scratch_);
  if (!is_plain_read(scratch_) || ++group.misses % misses_for_each_learnt != 0) return scratch_;
  if (std::unique_ptr<Read> read = learn(text, syntax))
    group.reads[group.misses / misses_for_each_learnt % group_size] = std::move(read);
  return scratch_;
}

}  // namespace tidemark::sql
