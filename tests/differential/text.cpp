#include "tests/differential/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tidemark::differential {

Lines split(std::string_view text, std::string_view separator) {
  Lines parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return parts;
}

std::string join(const Lines& lines, std::string_view separator) {
  std::string text;
  for (const std::string& line : lines) text.append(&line == lines.data() ? "" : separator).append(line);
  return text;
}

std::string take_word(std::string_view& text) {
  std::string word(text.substr(0, text.find(' ')));
  text.remove_prefix(std::min(text.find_first_not_of(' ', word.size()), text.size()));
  return word;
}

std::string printable(std::string_view bytes) {
  constexpr std::size_t max_shown = 240;
  std::string text;
  for (const char c : bytes.substr(0, max_shown)) {
    text += c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  if (bytes.size() <= max_shown) return text;
  return fmt::format("{}... ({} bytes, hash {:x})", text, bytes.size(), std::hash<std::string_view>{}(bytes));
}

}  // namespace tidemark::differential
