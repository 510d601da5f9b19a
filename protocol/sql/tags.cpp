#include "protocol/sql/tags.hpp"

#include "protocol/sql/ascii.hpp"

namespace tidemark::sql {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::size_t closing_quote(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; at < text.size(); at += text[at] == '\\' ? 2U : 1U) {
    if (text[at] == '\'') return at;
  }
  return npos;
}

// The last word of the text.
std::string_view last_key(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  return text.substr(text.find_last_of(",*= \t\r\n") + 1);
}

}  // namespace

Control::Setting setting_called(std::string_view name) {
  if (same_word(name, "session")) return Control::Setting::session;
  if (same_word(name, "token")) return Control::Setting::token;
  if (same_word(name, "read")) return Control::Setting::read;
  if (same_word(name, "route")) return Control::Setting::route;
  return Control::Setting::unknown;
}

std::optional<Control::Setting> own_setting(std::string_view name, char separator) {
  constexpr std::string_view prefix = "tidemark";
  if (name.size() <= prefix.size() || name[prefix.size()] != separator || !starts_with_word(name, prefix)) return {};
  return setting_called(name.substr(prefix.size() + 1));
}

std::optional<Tag> take_tag(std::string_view& comment) {
  for (std::size_t equals = comment.find('='); equals != npos; equals = comment.find('=')) {
    const std::size_t open = comment.find_first_not_of(spaces, equals + 1);
    if (open == npos || comment[open] != '\'') {
      comment.remove_prefix(equals + 1);
      continue;
    }
    const std::size_t close = closing_quote(comment, open);
    if (close == npos) break;
    const std::string_view key = last_key(comment.substr(0, equals));
    const std::string_view literal = comment.substr(open, close + 1 - open);
    comment.remove_prefix(close + 1);
    if (const auto setting = own_setting(key, '_')) return Tag{*setting, {key.data(), comment.data()}, literal};
  }
  return {};
}

}  // namespace tidemark::sql
