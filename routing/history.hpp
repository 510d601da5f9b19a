#pragma once

#include <deque>
#include <optional>

#include "routing/floor.hpp"

namespace tidemark::routing {

// What the Source had reached, by the times at which its probes were sent. Each entry covers the one before.
// It turns a server's position into a time, so that checking a mark is one comparison.
class History {
 public:
  static constexpr std::size_t max_entries = 2048;

  // `shipped` is the part of `reached` that the Source has offered to its Replicas.
  void record(Time sent, const Position& reached, const Position& shipped);
  void clear();

  // The latest time by which the Source had reached no more than `shown`.
  Time caught_up_to(const Position& shown) const;
  // Since when the first thing that `shown` lacks has been on offer.
  std::optional<Time> behind_since(const Position& shown) const;
  // The first position that `shown` does not cover; null if there is none.
  const Position* first_beyond(const Position& shown) const;
  // When the oldest position that is not on offer was first seen.
  std::optional<Time> unshipped_since() const;
  // What the first probe sent after `time` found, or something later.
  const Position* reached_after(Time time) const;

  // Null before the first probe.
  const Position* latest() const { return entries_.empty() ? nullptr : &entries_.back().reached; }
  Time probed_at() const { return entries_.empty() ? never : entries_.back().last_seen; }
  // Goes up whenever latest() changes.
  std::uint64_t version() const { return version_; }
  // Whether probes have lately found the Source where it was, in about four of five cases or more.
  bool is_quiet() const { return quietness_ >= quiet_from; }

 private:
  static constexpr int quiet_from = 8;
  static constexpr int quietest = 16;
  static constexpr int change_penalty = 4;

  struct Entry {
    Position reached;
    Time first_seen;
    Time last_seen;
    std::optional<Time> shipped_at;
  };

  std::deque<Entry>::const_iterator first_not_in(const Position& shown) const;
  void thin(Time now);

  std::deque<Entry> entries_;
  std::uint64_t version_ = 0;
  int quietness_ = 0;
};

}  // namespace tidemark::routing
