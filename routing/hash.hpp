#pragma once

#include <cstdint>
#include <string_view>

namespace tidemark::routing {

// FNV-1a. Tokens and Redis keep these values, so the function is part of their format.
constexpr std::uint64_t stable_hash(std::string_view bytes, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : bytes) hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace tidemark::routing
