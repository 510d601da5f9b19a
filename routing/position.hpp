#pragma once

#include <cstdint>
#include <vector>

namespace tidemark::routing {

// What numbers commits: a MySQL UUID and tag, a MariaDB domain and server, a PostgreSQL system and timeline.
using Origin = std::uint64_t;

struct Span {
  Origin origin = 0;
  std::uint64_t first = 0;
  std::uint64_t last = 0;  // included
  bool operator==(const Span&) const = default;
};

// A point in the Source's history, as the set of what has happened by then.
class Position {
 public:
  Position() = default;
  explicit Position(std::vector<Span> spans);

  // Everything that `origin` numbered, up to `last`.
  static Position up_to(Origin origin, std::uint64_t last) { return Position({{origin, 1, last}}); }

  void merge(const Position& other);
  bool covers(const Position& other) const;
  // With the gaps filled, so that repeated merges take no more room.
  Position without_gaps() const;
  // The last commit of each of its spans that `other` lacks. Gaps that were filled in play no part then.
  Position ends_outside(const Position& other) const;
  Position within_origins_of(const Position& other) const;
  Position without_origins_of(const Position& other) const;

  bool empty() const { return spans_.empty(); }
  const std::vector<Span>& spans() const { return spans_; }
  bool operator==(const Position&) const = default;

 private:
  void normalise();
  bool has_origin(Origin origin) const;

  std::vector<Span> spans_;  // sorted; no two touch
};

}  // namespace tidemark::routing
