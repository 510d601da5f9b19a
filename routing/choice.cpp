#include "routing/choice.hpp"

#include <algorithm>

namespace tidemark::routing {
namespace {

// A lag measured longer than this before a read arrived is not held against the read.
constexpr Duration fresh_lag = std::chrono::milliseconds(10);

Choice run_on(ServerIndex server, std::optional<Reason> diverted = std::nullopt) {
  return {.action = Choice::Action::run, .server = server, .diverted = diverted, .demand = {}};
}

Choice fail() { return {.action = Choice::Action::fail, .diverted = Reason::lag, .demand = {}}; }

std::optional<ServerIndex> best_replica(const Cluster& cluster, const Read& read, const Floor& floor,
                                        std::size_t turn) {
  const auto qualifies = [&](ServerIndex server) {
    return !read.refused[server] && cluster.serves(server) && cluster.shows(server, floor);
  };
  if (read.habit && read.habit->replica < cluster.size() && qualifies(read.habit->replica)) return read.habit->replica;
  std::optional<ServerIndex> best;
  std::size_t equals = 0;
  for (ServerIndex server = 0; server < cluster.size(); ++server) {
    if (!qualifies(server) || (best && cluster.busy(server) > cluster.busy(*best))) continue;
    equals = best && cluster.busy(server) == cluster.busy(*best) ? equals + 1 : 1;
    if (turn % equals == 0) best = server;
  }
  return best;
}

// While the Source is quiet, the probe that everyone needs will hardly say anything new.
std::optional<Choice> run_early(const Cluster& cluster, const Read& read, std::size_t turn) {
  const History& history = cluster.history();
  if (!read.may_run_early || read.habit || !history.is_quiet() || !cluster.source_is_probed() ||
      history.latest() == nullptr)
    return std::nullopt;
  Floor so_far;
  so_far.raise(Floor::everyone(history.probed_at()));
  const std::optional<ServerIndex> replica = best_replica(cluster, read, so_far, turn);
  if (!replica) return std::nullopt;
  Choice choice = run_on(*replica);
  choice.early = history.version();
  return choice;
}

// No server may ever show a position that the Source's own does not cover: one from an earlier Source, or with gaps
// filled. Such a mark is met by its time, which takes a probe of the Source.
Time latest_unconfirmed(const History& history, const Floor& floor) {
  Time latest = never;
  for (const Mark& mark : floor.marks()) {
    if (mark.time <= history.probed_at()) continue;
    if (history.latest() == nullptr || !history.latest()->covers(mark.position)) latest = std::max(latest, mark.time);
  }
  return latest;
}

Choice on_source(const Cluster& cluster, const Policy& policy, const Read& read, Time now,
                 std::optional<Reason> diverted) {
  const std::optional<ServerIndex> source = cluster.source();
  if (source && cluster.shows(*source, read.floor)) return run_on(*source, diverted);
  Choice choice{.diverted = diverted, .until = read.arrived + policy.deadline, .demand = {}};
  if (now >= choice.until) return fail();
  choice.demand.newest_wait = read.arrived;
  for (const Mark& mark : read.floor.marks()) {
    if (!source || mark.run != cluster.run(*source)) {
      choice.demand.source_shown = std::max(choice.demand.source_shown, mark.time);
    }
  }
  return choice;
}

}  // namespace

void Habit::note(ServerIndex server, bool redirected, bool tried_rejoin) {
  if (!redirected) replica = static_cast<std::uint8_t>(server);
  redirects = redirected && !tried_rejoin ? static_cast<std::uint8_t>(redirects + 1) : 0;
}

void Demand::add(const Demand& other) {
  source_after = std::max(source_after, other.source_after);
  source_shown = std::max(source_shown, other.source_shown);
  replicas |= other.replicas;
  oldest_wait = std::min(oldest_wait, other.oldest_wait);
  newest_wait = std::max(newest_wait, other.newest_wait);
  by_position = by_position || other.by_position;
}

Choice choose(const Cluster& cluster, const Policy& policy, Read& read, Time now, std::size_t turn) {
  if (cluster.has_lost(read.floor)) return {.action = Choice::Action::lost, .diverted = {}, .demand = {}};
  if (read.needs_source) return on_source(cluster, policy, read, now, std::nullopt);
  if (const auto replica = best_replica(cluster, read, read.floor, turn)) return run_on(*replica);
  if (const auto early = run_early(cluster, read, turn)) return *early;

  const bool redirects = policy.on_timeout == OnTimeout::redirect;
  const Duration patience = read.rejoins() ? std::max(policy.rejoin, policy.wait) : policy.wait;
  ServerSet hopeful;
  bool any_replica = false;
  bool all_probed = true;
  for (ServerIndex server = 0; server < cluster.size(); ++server) {
    // Under `fail`, passing max_lag must not open the way to the Source that `fail` is meant to close.
    const bool counts = cluster.serves(server) || (!redirects && cluster.splits() && cluster.is_replica(server));
    if (read.refused[server] || !counts) continue;
    any_replica = true;
    const Time probed_at = cluster.probed_at(server);
    if (redirects && cluster.lag(server) > patience && probed_at >= read.arrived - fresh_lag) continue;
    hopeful.set(server);
    all_probed = all_probed && probed_at >= read.arrived;
  }
  if (!any_replica) {
    return on_source(cluster, policy, read, now, read.refused.any() ? Reason::replica_refused : Reason::no_replica);
  }
  if (hopeful.none()) return on_source(cluster, policy, read, now, Reason::lag);

  const Time unplaced = read.floor.latest_inexact();
  const bool placed = cluster.history().probed_at() >= unplaced;
  if (placed && !read.waiting_since) read.waiting_since = now;
  Choice choice{.diverted = {}, .until = read.arrived + policy.deadline, .demand = {}};
  // Mostly the Replicas' first answers settle it, and the Source is spared.
  if (all_probed) choice.demand.source_after = latest_unconfirmed(cluster.history(), read.floor);
  if (choice.demand.source_after != never) all_probed = false;
  if (read.waiting_since) {
    // Even `wait: 0` lets the Replicas answer once, but a Replica that hangs gets no longer than this.
    constexpr Duration first_answer = std::chrono::milliseconds(50);
    choice.until =
        std::min(choice.until, *read.waiting_since + (all_probed ? patience : std::max(patience, first_answer)));
  }
  if (now >= choice.until) return redirects ? on_source(cluster, policy, read, now, Reason::lag) : fail();

  if (!placed) choice.demand.source_after = std::max(choice.demand.source_after, unplaced);
  // Asked together with the Source, a Replica mostly answers too soon, and has to be asked again.
  if (placed) choice.demand.replicas = hopeful;
  choice.demand.by_position = std::ranges::any_of(read.floor.marks(), &Mark::exact);
  choice.demand.oldest_wait = choice.demand.newest_wait = read.arrived;
  return choice;
}

Confirmation confirm(const Cluster& cluster, const Read& read, ServerIndex server, std::uint64_t version) {
  if (cluster.history().version() != version || !cluster.serves(server)) return Confirmation::refuted;
  return cluster.history().probed_at() >= read.floor.latest_inexact() ? Confirmation::confirmed : Confirmation::pending;
}

}  // namespace tidemark::routing
