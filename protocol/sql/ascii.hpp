#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tidemark::sql {

// SQL folds only ASCII letters, whatever the locale.
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_high(char c) { return static_cast<unsigned char>(c) >= 0x80; }

inline constexpr std::string_view spaces = " \t\n\v\f\r";

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

constexpr bool same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return to_lower(x) == to_lower(y); });
}

constexpr bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return same_word(word, other); });
}

constexpr bool starts_with_word(std::string_view text, std::string_view prefix) {
  return same_word(text.substr(0, prefix.size()), prefix);
}

// Anywhere, even inside another word.
constexpr bool contains_word(std::string_view text, std::string_view word) {
  return std::ranges::contains_subrange(text, word, {}, to_lower, to_lower);
}

// A name without its outer quotes. Doubled quotes inside it stay doubled.
constexpr std::string_view strip_quotes(std::string_view name) {
  const bool quoted = name.size() >= 2 && (name[0] == '"' || name[0] == '`' || name[0] == '\'');
  return quoted ? name.substr(1, name.size() - 2) : name;
}

}  // namespace tidemark::sql
