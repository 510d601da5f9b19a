#include "routing/cluster.hpp"

#include <algorithm>

namespace tidemark::routing {

void Cluster::server_is_up(ServerIndex index, RunId run, bool writable, bool fit) {
  Server& server = servers_[index];
  if (server.run == run && server.writable == writable && server.fit == fit) return;
  server = {.run = run, .writable = writable, .fit = fit, .shown = {}, .eligible_since = {}, .busy = server.busy};
  find_source();
}

void Cluster::server_is_down(ServerIndex index) { server_is_up(index, no_run, false, false); }

void Cluster::find_source() {
  const auto writable = [](const Server& server) { return server.writable; };
  source_.reset();
  if (std::count_if(servers_.begin(), servers_.end(), writable) != 1) return;
  source_ = static_cast<ServerIndex>(std::find_if(servers_.begin(), servers_.end(), writable) - servers_.begin());
  source_fit_ = servers_[*source_].fit;
}

void Cluster::source_reached(Time sent, const Position& reached, const Position& shipped) {
  history_.record(sent, reached, shipped);
  for (Server& server : servers_) measure(server);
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
  const std::optional<Time> behind_since = history_.behind_since(server.shown);
  server.lag = behind_since ? std::max(server.probed_at - *behind_since, Duration{}) : Duration{};
  if (server.lag > max_lag_) {
    server.eligible_since.reset();
  } else if (!server.eligible_since && history_.probed_at() != never) {
    server.eligible_since = history_.probed_at();
  }
}

bool Cluster::is_replica(ServerIndex index) const { return servers_[index].fit && !servers_[index].writable; }

// A Replica that joins must first show what the Source had reached by then. Until it has, its lag is unknown, and so
// is whether it follows this Source at all.
bool Cluster::serves(ServerIndex index) const {
  const Server& server = servers_[index];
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

bool Cluster::vouches_for(const Position& position) const {
  const Position* reached = history_.reached_after(history_.probed_at());
  if (position.empty()) return true;
  if (reached == nullptr) return false;
  if (reached->covers(position)) return true;
  Position all = past_;
  all.merge(*reached);
  return all.covers(position);
}

std::optional<Floor> Cluster::with_positions(const Floor& floor) const {
  Floor placed;
  for (const Mark& mark : floor.marks()) {
    const Position* reached = history_.reached_after(mark.time);
    // The Source's own position stands in for one with gaps filled that the Source never filled.
    const bool keep = mark.exact() && (reached == nullptr || reached->covers(mark.position));
    if (!keep && reached == nullptr) return std::nullopt;
    placed.raise({mark.run, mark.time, keep ? mark.position : *reached});
  }
  return placed;
}

}  // namespace tidemark::routing
