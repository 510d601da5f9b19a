#include "routing/position_text.hpp"

#include <string>
#include <utility>

#include "routing/hash.hpp"

namespace tidemark::routing {
namespace {

constexpr std::size_t uuid_length = 36;

std::string_view take_entry(std::string_view& list) {
  std::string_view entry = take_field(list, ',');
  while (entry.starts_with('\n') || entry.starts_with(' ')) entry.remove_prefix(1);
  return entry;
}

}  // namespace

std::optional<Position> parse_mysql_gtids(std::string_view text) {
  std::vector<Span> spans;
  while (!text.empty()) {
    std::string_view entry = take_entry(text);
    std::string_view uuid = take_field(entry, ':');
    if (uuid.size() != uuid_length || entry.empty()) return std::nullopt;
    Origin origin = stable_hash(uuid);
    while (!entry.empty()) {
      std::string_view part = take_field(entry, ':');
      if (part.empty()) return std::nullopt;
      if (part.front() > '9') {
        origin = stable_hash(part, stable_hash(uuid));
        continue;
      }
      std::string_view interval = take_field(part, '#');
      const auto first = parse_number(take_field(interval, '-'));
      const auto last = interval.empty() ? first : parse_number(interval);
      if (!first || !last || *first == 0 || *first > *last) return std::nullopt;
      spans.push_back({origin, *first, *last});
      // In gtid_owned the next UUID follows an owner's number with nothing in between.
      if (part.size() > uuid_length) {
        uuid = part.substr(part.size() - uuid_length);
        origin = stable_hash(uuid);
      }
    }
  }
  return Position(std::move(spans));
}

std::optional<Position> parse_mariadb_gtids(std::string_view text) {
  std::vector<Span> spans;
  while (!text.empty()) {
    std::string_view entry = take_entry(text);
    const auto domain = parse_number(take_field(entry, '-'));
    const auto server = parse_number(take_field(entry, '-'));
    const auto sequence = parse_number(entry);
    if (!domain || !server || !sequence || (*domain | *server) > UINT32_MAX) return std::nullopt;
    spans.push_back({*domain << 32 | *server, 1, *sequence});
  }
  return Position(std::move(spans));
}

std::optional<std::uint64_t> parse_lsn(std::string_view text) {
  const auto high = parse_number(take_field(text, '/'), 16);
  const auto low = parse_number(text, 16);
  if (!high || !low || (*high | *low) > UINT32_MAX) return std::nullopt;
  return *high << 32 | *low;
}

Origin postgres_origin(std::string_view system_id, std::uint64_t timeline) {
  return stable_hash(":" + std::to_string(timeline), stable_hash(system_id));
}

}  // namespace tidemark::routing
