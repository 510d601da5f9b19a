#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/bytes.hpp"

// Builds wire bytes without the writers that are under test.
namespace wire {

inline std::string int32(std::uint64_t value) {
  std::string bytes;
  tidemark::Writer(bytes).big<4>(value);
  return bytes;
}

inline std::string int16(std::uint64_t value) { return int32(value).substr(2); }
inline std::string text(std::string_view value) { return std::string(value) + '\0'; }
inline std::string packet(const std::string& body) { return int32(body.size() + 4) + body; }
inline std::string message(char type, const std::string& body = {}) { return type + packet(body); }

}  // namespace wire
