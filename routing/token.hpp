#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "routing/floor.hpp"

namespace tidemark::routing {

inline constexpr std::size_t max_token_size = 2048;

// A floor as text. A mark without a position, or a floor too large for a token, comes back as everyone.
// docs/sessions.md gives the format.
std::string encode_token(const Floor& floor);

// The marks get the time `now`: all that they stand for happened before.
std::optional<Floor> decode_token(std::string_view token, Time now);

}  // namespace tidemark::routing
