#include "routing/lineage.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::routing {

void Lineage::record(Loss loss) {
  if (losses_.size() == max_losses) losses_.pop_front();
  losses_.push_back(std::move(loss));
}

bool Lineage::outlives_past(const Position& position) const {
  return !position.within_origins_of(past_).ends_outside(past_).empty();
}

bool Lineage::was_lost(const Mark& mark, const Position& lacking) const {
  if (outlives_past(lacking)) return true;
  if (mark.run == no_run) return false;
  return std::ranges::any_of(losses_, [&](const Loss& loss) {
    // A Source that has crashed gives the same numbers to other commits, so only what it began with counts.
    if (mark.exact()) return mark.run == loss.run && !mark.position.ends_outside(loss.kept).empty();
    return mark.time > loss.after && mark.time <= loss.until;
  });
}

}  // namespace tidemark::routing
