#include "routing/history.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::routing {

void History::record(Time sent, const Position& reached, const Position& shipped) {
  const bool changed = entries_.empty() || entries_.back().reached != reached;
  version_ += changed ? 1 : 0;
  quietness_ = changed ? std::max(quietness_ - change_penalty, 0) : std::min(quietness_ + 1, quietest);

  // What the Source no longer has (a GTID that was owned, then rolled back) no Replica will ever show.
  while (!entries_.empty() && !reached.covers(entries_.back().reached)) entries_.pop_back();
  if (!entries_.empty() && entries_.back().reached == reached) {
    entries_.back().last_seen = sent;
  } else {
    entries_.push_back({reached, sent, sent, std::nullopt});
  }
  for (auto entry = entries_.rbegin(); entry != entries_.rend() && !entry->shipped_at; ++entry) {
    if (shipped.covers(entry->reached)) entry->shipped_at = sent;
  }
  if (entries_.size() > max_entries) thin(sent);
}

void History::clear() {
  entries_.clear();
  ++version_;
}

std::deque<History::Entry>::const_iterator History::first_not_in(const Position& shown) const {
  if (entries_.empty() || shown.covers(entries_.back().reached)) return entries_.end();
  return std::ranges::partition_point(entries_, [&](const Entry& entry) { return shown.covers(entry.reached); });
}

Time History::caught_up_to(const Position& shown) const {
  const auto lacking = first_not_in(shown);
  return lacking == entries_.begin() ? never : std::prev(lacking)->last_seen;
}

std::optional<Time> History::behind_since(const Position& shown) const {
  const auto lacking = first_not_in(shown);
  return lacking == entries_.end() ? std::nullopt : lacking->shipped_at;
}

const Position* History::first_beyond(const Position& shown) const {
  const auto lacking = first_not_in(shown);
  return lacking == entries_.end() ? nullptr : &lacking->reached;
}

std::optional<Time> History::unshipped_since() const {
  const auto entry = std::ranges::partition_point(entries_, [](const Entry& e) { return e.shipped_at.has_value(); });
  return entry == entries_.end() ? std::nullopt : std::optional(entry->first_seen);
}

const Position* History::reached_after(Time time) const {
  const auto entry = std::ranges::partition_point(entries_, [&](const Entry& e) { return e.last_seen < time; });
  return entry == entries_.end() ? nullptr : &entry->reached;
}

// Joins neighbours that are close for their age. That can only make a read wait longer, by about 2% of the lag.
void History::thin(Time now) {
  constexpr int resolution = 48;
  std::deque<Entry> kept;
  for (Entry& entry : entries_) {
    if (!kept.empty() && entry.last_seen - kept.back().first_seen < (now - entry.last_seen) / resolution) {
      Entry& joined = kept.back();
      joined.reached = std::move(entry.reached);
      joined.last_seen = entry.last_seen;
      if (!entry.shipped_at) joined.shipped_at.reset();
    } else {
      kept.push_back(std::move(entry));
    }
  }
  entries_ = std::move(kept);
}

}  // namespace tidemark::routing
