#include "routing/cluster.hpp"

#include <algorithm>

namespace tidemark::routing {

void Cluster::server_is_up(ServerIndex index, RunId run, bool writable, bool fit) {
  Server& server = servers_[index];
  if (server.run == run && server.writable == writable && server.fit == fit) return;
  server = {.run = run,
            .writable = writable,
            .fit = fit,
            .shown = {},
            .eligible_since = {},
            .busy = server.busy,
            .listed = server.listed};
  find_source();
}

void Cluster::server_is_down(ServerIndex index) { server_is_up(index, no_run, false, false); }

void Cluster::set_listed(ServerIndex index, bool listed) {
  if (index >= servers_.size()) servers_.resize(index + 1, {.shown = {}, .eligible_since = {}, .listed = false});
  servers_[index].listed = listed;
  listed_ = static_cast<std::size_t>(
      std::count_if(servers_.begin(), servers_.end(), [](const Server& s) { return s.listed; }));
}

// Two entries that lead to the same run are one server.
void Cluster::find_source() {
  std::optional<ServerIndex> found = source_ && servers_[*source_].writable ? source_ : std::nullopt;
  source_.reset();
  for (ServerIndex index = 0; index < servers_.size(); ++index) {
    if (!servers_[index].writable) continue;
    if (found && servers_[*found].run != servers_[index].run) return;
    found = found.value_or(index);
  }
  source_ = found;
  if (source_) source_fit_ = servers_[*source_].fit;
}

void Cluster::source_inherited(const Position& past, const std::optional<Position>& began_at) {
  lineage_.inherit(past);
  began_at_ = began_at;
}

void Cluster::source_reached(Time sent, const Position& reached, const Position& shipped) {
  if (!source_) return;
  if (history_run_ != servers_[*source_].run) follow_new_source(sent, reached);
  history_.record(sent, reached, shipped);
  ++source_answers_;
  for (Server& server : servers_) measure(server);
}

void Cluster::follow_new_source(Time sent, const Position& reached) {
  if (const Position* const before = history_.latest()) {
    Position kept = lineage_.past();
    kept.merge(began_at_.value_or(reached));
    const bool lost_some = !before->ends_outside(kept).empty();
    lineage_.record({history_server_ == *source_ ? history_run_ : no_run, kept,
                     lost_some ? history_.caught_up_to(kept) : sent, sent});
  }
  history_.clear();
  history_run_ = servers_[*source_].run;
  history_server_ = *source_;
  for (Server& server : servers_) server.eligible_since.reset();
}

Position Cluster::lacking(const Position& position) const {
  const Position* const reached = history_.latest();
  return (reached != nullptr ? position.ends_outside(*reached) : position).ends_outside(lineage_.past());
}

// This is plain at once, whereas it takes further probes to tell that a Replica has diverged.
bool Cluster::shows_lost(const Server& server) const {
  return !server.ahead.empty() && lineage_.outlives_past(lacking(server.shown));
}

const Cluster::Server* Cluster::running(RunId run) const {
  const auto found = std::ranges::find_if(servers_, [&](const Server& s) { return s.run == run; });
  return run == no_run || found == servers_.end() ? nullptr : &*found;
}

// Commits from an origin that the Source has never had are the Replica's own, and harm no promise.
void Cluster::check_divergence(Server& server) {
  const Position* const reached = history_.latest();
  if (reached == nullptr) return;
  // The first answer after it was noticed may be to a probe that the Source ran earlier.
  if (!server.ahead.empty() && source_answers_ >= server.ahead_since + 2) {
    // Numbers that the Source goes on to use again stand for other commits.
    const bool numbered_anew = server.diverged && !server.ahead.without_origins_of(lineage_.past()).empty();
    server.diverged = (numbered_anew || !lacking(server.ahead).empty()) && server.shown.covers(server.ahead);
    if (!server.diverged) server.ahead = {};
  }
  if (!server.ahead.empty() || reached->covers(server.shown)) return;
  const Position beyond = lacking(server.shown);
  server.ahead = beyond.within_origins_of(*reached);
  server.ahead.merge(beyond.within_origins_of(lineage_.past()));
  server.ahead_since = source_answers_;
}

void Cluster::server_showed(ServerIndex index, Time sent, const Position& shown) {
  Server& server = servers_[index];
  server.shown = shown;
  server.probed_at = std::max(server.probed_at, sent);
  measure(server);
}

void Cluster::source_caught_up_to(Time time) {
  if (source_) servers_[*source_].caught_up_to = std::max(servers_[*source_].caught_up_to, time);
}

void Cluster::measure(Server& server) {
  if (server.probed_at == never) return;
  server.caught_up_to = std::max(server.caught_up_to, history_.caught_up_to(server.shown));
  if (server.writable) return;
  check_divergence(server);
  const std::optional<Time> behind_since = history_.behind_since(server.shown);
  server.lag = behind_since ? std::max(server.probed_at - *behind_since, Duration{}) : Duration{};
  if (server.lag > max_lag_) {
    server.eligible_since.reset();
  } else if (!server.eligible_since && history_.probed_at() != never && !shows_lost(server)) {
    server.eligible_since = history_.probed_at();
  }
}

bool Cluster::is_replica(ServerIndex index) const { return servers_[index].fit && !servers_[index].writable; }

// A Replica that joins must first show what the Source had reached by then. Until it has, its lag is unknown, and so
// is whether it follows this Source at all.
bool Cluster::serves(ServerIndex index) const {
  const Server& server = servers_[index];
  // What is known of a Replica is measured against the last Source, and says nothing about a new one.
  if (server.diverged || (source_ && servers_[*source_].run != history_run_)) return false;
  return splits() && is_replica(index) && server.eligible_since && server.caught_up_to >= *server.eligible_since;
}

bool Cluster::shows(ServerIndex index, const Floor& floor) const {
  const Server& server = servers_[index];
  if (server.run == no_run) return false;
  if (server.writable && !splits()) return true;
  return std::all_of(floor.marks().begin(), floor.marks().end(), [&](const Mark& mark) {
    return mark.run == server.run || server.caught_up_to >= mark.time ||
           (mark.exact() && server.shown.covers(mark.position));
  });
}

Position Cluster::next_to_show(ServerIndex server) const {
  const Position* const next = history_.first_beyond(servers_[server].shown);
  return next == nullptr ? Position() : next->ends_outside(servers_[server].shown);
}

bool Cluster::vouches_for(const Mark& mark) const {
  const Position unknown = lacking(mark.position).ends_outside(numbered_);
  // The position of a mark is an upper bound, which can be lost while all that was seen is kept.
  return unknown.empty() || (history_.probed_at() >= mark.time && lineage_.outlives_past(unknown));
}

bool Cluster::has_lost(const Floor& floor) const {
  return std::any_of(floor.marks().begin(), floor.marks().end(), [&](const Mark& mark) {
    if (mark.run == history_run_ || (mark.run == no_run && !mark.exact())) return false;
    // A server that still runs, and has nothing that was lost, cannot have shown anything that was.
    const Server* const server = running(mark.run);
    const bool is_sound = server != nullptr && !server->diverged && !shows_lost(*server);
    return !is_sound &&
           lineage_.was_lost(mark, history_.probed_at() >= mark.time ? lacking(mark.position) : Position());
  });
}

std::optional<Floor> Cluster::with_positions(const Floor& floor) const {
  Floor placed;
  for (const Mark& mark : floor.marks()) {
    const Position* reached = history_.reached_after(mark.time);
    // The Source's own position stands in for one with gaps filled that the Source never filled.
    const bool keep = mark.exact() && (reached == nullptr || reached->covers(mark.position));
    if (!keep && reached == nullptr) return std::nullopt;
    // A later Source's position under the name of a run that has ended would look like commits that the run has lost.
    const bool ended = !keep && mark.run != history_run_ && running(mark.run) == nullptr;
    placed.raise({ended ? no_run : mark.run, mark.time, keep ? mark.position : *reached});
  }
  return placed;
}

}  // namespace tidemark::routing
