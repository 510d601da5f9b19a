#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "protocol/mysql/constants.hpp"
#include "protocol/mysql/packet.hpp"

namespace tidemark::mysql {

inline constexpr Capabilities classic = capability::protocol_41 | capability::session_track;
inline constexpr Capabilities modern = classic | capability::deprecate_eof | capability::query_attributes;

// Pairs of hex digits, with any spaces between them.
inline std::string hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (digits[i] != ' ') bytes += static_cast<char>(std::stoi(std::string(digits.substr(i++, 2)), nullptr, 16));
  }
  return bytes;
}

inline std::string packets(std::uint8_t sequence, std::initializer_list<std::string_view> payloads) {
  std::string out;
  for (const std::string_view payload : payloads) sequence = write_packets(out, sequence, payload);
  return out;
}

// Requires `accepts` to refuse each beginning of `bytes` that is shorter than `enough`. Each is a copy of its own, so
// that a sanitizer sees a read past its end.
template <typename Accepts>
void check_truncations(std::string_view bytes, std::size_t enough, Accepts accepts) {
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CAPTURE(size);
    const bool accepted = static_cast<bool>(accepts(std::string(bytes.substr(0, size))));
    if (size < enough) REQUIRE_FALSE(accepted);
  }
}

}  // namespace tidemark::mysql
