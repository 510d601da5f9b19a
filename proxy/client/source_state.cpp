#include "proxy/client/source_state.hpp"

#include <algorithm>

namespace tidemark {
namespace {

constexpr std::size_t max_unjudged = 64;
constexpr std::size_t max_checked_tables = 1024;

}  // namespace

void SourceState::start(const Snapshot& baseline) {
  *this = {};
  snapshot_ = baseline;
  baseline_ = baseline.settings;
}

void SourceState::captured(Snapshot snapshot, const std::vector<std::string>& asked) {
  if (not_temporary_.size() > max_checked_tables) not_temporary_.clear();
  for (const std::string& table : asked) {
    if (!std::ranges::contains(snapshot.temporary, table)) not_temporary_.push_back(table);
  }
  if (unlisted_temporary_)
    snapshot.temporary.insert(snapshot.temporary.end(), snapshot_.temporary.begin(), snapshot_.temporary.end());
  snapshot_ = std::move(snapshot);
  stale_ = distrusted_ = unjudged_since_capture_ = false;
}

void SourceState::reset() {
  start({snapshot_.settings, 0, true, {}});
  baseline_ = nullptr;
  stale_ = tainted_ = true;
}

void SourceState::note_blindly(const Facts& facts, Time now) {
  note(facts.traits, now);
  if (!facts.objects.empty()) note(unknown_code(), now);
}

void SourceState::note(const sql::Traits& traits, Time now) {
  if (traits.changes_settings || traits.changes_temporary) {
    stale_ = true;
    stale_since_ = now;
  }
  if (settings()->syntax.dialect != sql::Dialect::postgres) {
    // MySQL cannot list temporary tables, so each table is checked by name once there may be some.
    unlisted_temporary_ = unlisted_temporary_ || traits.creates_temporary || traits.runs_unknown_code;
    if (traits.changes_temporary || traits.changes_settings) {
      not_temporary_.clear();
      snapshot_.temporary.clear();
    }
  }
  left_state_ = left_state_ || traits.leaves_state || traits.runs_unknown_code || traits.locks_tables;

  seeded_ = seeded_ || traits.seeds_random;
  tainted_ = tainted_ || traits.runs_unknown_code || traits.changes_settings || traits.seeds_random;
}

void SourceState::note(const Facts& facts, Texts& texts, Catalog& catalog, Time now) {
  note(facts.traits, now);
  if (facts.objects.empty() && !facts.traits.takes_snapshot) return;
  const Verdict verdict = catalog.judge(facts.objects, texts, nullptr, now, nullptr);
  if (!verdict.pending) return note(verdict.traits, now);
  unjudged_since_capture_ = true;

  std::vector<ObjectName> objects = catalog.disguised_in(texts);
  objects.insert(objects.end(), facts.objects.begin(), facts.objects.end());
  for (const ObjectName& object : objects) {
    const auto same = [&](const ObjectName& known) { return known.key() == object.key(); };
    if (std::ranges::none_of(unjudged_, same)) unjudged_.push_back(object);
  }
  if (unjudged_.size() > max_unjudged) {
    unjudged_.clear();
    note(unknown_code(), now);
  }
}

bool SourceState::settle(Catalog& catalog, Time now) {
  if (!unjudged_.empty()) {
    const Verdict verdict = catalog.judge(unjudged_, now);
    if (verdict.pending) return false;
    unjudged_.clear();
    note(verdict.traits, now);
  }
  unjudged_since_capture_ = false;
  return true;
}

std::optional<bool> SourceState::is_temporary(const ObjectName& relation, std::vector<std::string>& ask) const {
  if (!unlisted_temporary_)
    return relation.schema().empty() && std::ranges::contains(snapshot_.temporary, relation.name());
  if (std::ranges::contains(snapshot_.temporary, relation.key())) return true;
  if (std::ranges::contains(not_temporary_, relation.key())) return false;
  ask.push_back(relation.key());
  return std::nullopt;
}

}  // namespace tidemark
