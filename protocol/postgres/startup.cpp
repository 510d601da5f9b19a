#include "protocol/postgres/startup.hpp"

#include <algorithm>

namespace tidemark::postgres {
namespace {

// White space divides words, and a backslash makes the next character an ordinary one.
std::vector<std::string> split_words(std::string_view text) {
  constexpr std::string_view white_space = " \t\n\v\f\r";
  std::vector<std::string> words;
  bool in_word = false;
  bool escaped = false;
  for (const char c : text) {
    if (!escaped && white_space.contains(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    escaped = !escaped && c == '\\';
    if (!escaped) words.back().push_back(c);
  }
  return words;
}

Parameters::value_type to_setting(std::string_view assignment) {
  const std::size_t equals = std::min(assignment.find('='), assignment.size());
  std::string name(assignment.substr(0, equals));
  for (char& c : name) {
    if (c == '-') c = '_';
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return {std::move(name), std::string(assignment.substr(std::min(equals + 1, assignment.size())))};
}

}  // namespace

Parameters settings_in_options(std::string_view options) {
  const std::vector<std::string> words = split_words(options);
  Parameters settings;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "-c" && i + 1 < words.size()) {
      settings.push_back(to_setting(words[++i]));
    } else if (word.size() > 2 && (word.starts_with("-c") || word.starts_with("--"))) {
      settings.push_back(to_setting(word.substr(2)));
    } else {
      settings.emplace_back(word, "");
    }
  }
  return settings;
}

}  // namespace tidemark::postgres
