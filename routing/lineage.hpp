#pragma once

#include <deque>
#include <optional>

#include "routing/floor.hpp"

namespace tidemark::routing {

// What the Source has inherited from earlier Sources, and what it has not.
class Lineage {
 public:
  static constexpr std::size_t max_losses = 16;

  // Commits that an earlier run of the Source had reached, and the next did not have.
  struct Loss {
    RunId run = no_run;  // that earlier run, if the next is a restart of it and so numbers as it did
    Position kept;       // all that the next had when it began
    Time after = never;  // marks from then on, and up to `until`, hold some of those commits
    Time until = never;
  };

  // Origins that the Source no longer numbers from, each with all that it has of them.
  void inherit(Position past) { past_ = std::move(past); }
  void record(Loss loss);

  const Position& past() const { return past_; }
  // Whether it goes past the end of an origin that has ended.
  bool outlives_past(const Position& position) const;
  // Whether the mark is known to hold commits that are gone. `lacking` is the part of it that the Source lacks.
  bool was_lost(const Mark& mark, const Position& lacking) const;

 private:
  Position past_;
  std::deque<Loss> losses_;
};

}  // namespace tidemark::routing
