#pragma once

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <string>
#include <string_view>

#include "routing/position_text.hpp"

namespace tidemark {

// Text travels in Tidemark's own statements as hex, so that no quoting rule or character set can change it.
inline std::string to_hex(std::string_view bytes) { return boost::algorithm::hex(std::string(bytes)); }

inline std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2))
    bytes += static_cast<char>(routing::parse_number(hex.substr(0, 2), 16).value_or(0));
  return bytes;
}

// Whether it means the same between single quotes under any setting.
inline bool is_harmless(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '\'' && c != '\\'; });
}

}  // namespace tidemark
