#include "routing/floor.hpp"

#include <algorithm>

namespace tidemark::routing {

void Floor::raise(const Mark& mark) {
  if (!mark.exact()) {
    std::erase_if(marks_, [&](const Mark& old) { return old.run == mark.run && old.exact() && old.time <= mark.time; });
  }
  for (Mark& old : marks_) {
    if (old.run != mark.run || old.exact() != mark.exact()) continue;
    old.time = std::max(old.time, mark.time);
    old.position.merge(mark.position);
    return;
  }
  marks_.push_back(mark);
  if (marks_.size() > max_marks) {
    const Time latest =
        std::ranges::max_element(marks_, [](const Mark& a, const Mark& b) { return a.time < b.time; })->time;
    marks_.assign(1, everyone(latest));
  }
}

void Floor::raise(const Floor& other) {
  for (const Mark& mark : other.marks_) raise(mark);
}

void Floor::raise_over(const Floor& met, const Mark& mark) {
  std::erase_if(marks_, [&](const Mark& old) {
    return std::ranges::any_of(met.marks_, [&](const Mark& shown) {
      return shown == old || (shown.run == no_run && !shown.exact() && shown.time >= old.time);
    });
  });
  raise(mark);
}

Time Floor::latest_inexact() const {
  Time latest = never;
  for (const Mark& mark : marks_) {
    if (!mark.exact()) latest = std::max(latest, mark.time);
  }
  return latest;
}

}  // namespace tidemark::routing
