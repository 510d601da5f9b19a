#pragma once

#include <cstdint>
#include <vector>

#include "routing/policy.hpp"
#include "routing/position.hpp"

namespace tidemark::routing {

// One run of one server, from its start to its stop. Every proxy derives the same number for it.
using RunId = std::uint64_t;
inline constexpr RunId no_run = 0;

inline constexpr Time never = Time::min();

// What a finished statement leaves. It binds every run but its own to show all that the Source had reached at `time`,
// or `position` where that is known.
struct Mark {
  RunId run = no_run;
  Time time = never;
  Position position;

  bool exact() const { return !position.empty(); }
  bool operator==(const Mark&) const = default;
};

// What a session's next read must see.
class Floor {
 public:
  static constexpr std::size_t max_marks = 8;

  // A mark that excuses no server.
  static Mark everyone(Time time) { return {no_run, time, {}}; }

  void raise(const Mark& mark);
  void raise(const Floor& other);
  // After a read on a server that showed `met`. Its mark covers those marks on every other server, so they go.
  void raise_over(const Floor& met, const Mark& mark);
  void clear() { marks_.clear(); }

  // The latest mark that only a probe of the Source can give a position.
  Time latest_inexact() const;
  const std::vector<Mark>& marks() const { return marks_; }
  bool empty() const { return marks_.empty(); }

 private:
  std::vector<Mark> marks_;  // per run, at most one that is exact and one that is not
};

}  // namespace tidemark::routing
