#include "routing/position.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tidemark::routing {

Position::Position(std::vector<Span> spans) : spans_(std::move(spans)) { normalise(); }

void Position::merge(const Position& other) {
  if (covers(other)) return;
  spans_.insert(spans_.end(), other.spans_.begin(), other.spans_.end());
  normalise();
}

bool Position::covers(const Position& other) const {
  auto mine = spans_.begin();
  for (const Span& span : other.spans_) {
    while (mine != spans_.end() && std::tie(mine->origin, mine->last) < std::tie(span.origin, span.last)) ++mine;
    if (mine == spans_.end() || mine->origin != span.origin || mine->first > span.first) return false;
  }
  return true;
}

Position Position::without_gaps() const {
  std::vector<Span> filled = spans_;
  for (Span& span : filled) span.first = 1;
  return Position(std::move(filled));
}

Position Position::ends_outside(const Position& other) const {
  Position ends;
  for (const Span& span : spans_) {
    const bool held = std::ranges::any_of(other.spans_, [&](const Span& theirs) {
      return theirs.origin == span.origin && theirs.first <= span.last && span.last <= theirs.last;
    });
    if (!held) ends.spans_.push_back({span.origin, span.last, span.last});
  }
  return ends;
}

bool Position::has_origin(Origin origin) const {
  return std::ranges::any_of(spans_, [&](const Span& span) { return span.origin == origin; });
}

Position Position::within_origins_of(const Position& other) const {
  Position within = *this;
  std::erase_if(within.spans_, [&](const Span& span) { return !other.has_origin(span.origin); });
  return within;
}

Position Position::without_origins_of(const Position& other) const {
  Position without = *this;
  std::erase_if(without.spans_, [&](const Span& span) { return other.has_origin(span.origin); });
  return without;
}

void Position::normalise() {
  std::erase_if(spans_, [](const Span& span) { return span.first == 0 || span.first > span.last; });
  std::ranges::sort(
      spans_, [](const Span& a, const Span& b) { return std::tie(a.origin, a.first) < std::tie(b.origin, b.first); });
  std::size_t kept = 0;
  for (const Span& span : spans_) {
    if (kept > 0 && spans_[kept - 1].origin == span.origin && span.first - 1 <= spans_[kept - 1].last) {
      spans_[kept - 1].last = std::max(spans_[kept - 1].last, span.last);
    } else {
      spans_[kept++] = span;
    }
  }
  spans_.resize(kept);
}

}  // namespace tidemark::routing
