#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "routing/position.hpp"

namespace tidemark::routing {

// "uuid:1-5:7:tag:1-3,uuid:9". The "#thread" that gtid_owned adds to each GTID is passed over.
// That variable has no commas: "uuid:5#41uuid:9#7".
std::optional<Position> parse_mysql_gtids(std::string_view text);

// "domain-server-sequence,...". Each stands for all that its server wrote in its domain until then.
std::optional<Position> parse_mariadb_gtids(std::string_view text);

// "16/B374D848"
std::optional<std::uint64_t> parse_lsn(std::string_view text);

Origin postgres_origin(std::string_view system_id, std::uint64_t timeline);

inline std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Removes the text up to the first `separator`, and the separator, and returns that text.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(field.size() == text.size() ? field.size() : field.size() + 1);
  return field;
}

}  // namespace tidemark::routing
