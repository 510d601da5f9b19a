#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "routing/floor.hpp"
#include "routing/history.hpp"

namespace tidemark::routing {

using ServerIndex = std::size_t;  // in the config's order, with `source` first

// What probes have told one thread about the servers.
class Cluster {
 public:
  Cluster(std::size_t servers, Duration max_lag) : servers_(servers), max_lag_(max_lag) {}

  // A server is `fit` if it has the grants and settings that the promise needs.
  void server_is_up(ServerIndex server, RunId run, bool writable, bool fit);
  void server_is_down(ServerIndex server);

  // Each time is when the probe was sent.
  void source_reached(Time sent, const Position& reached, const Position& shipped);
  void server_showed(ServerIndex server, Time sent, const Position& shown);
  // The Source shows everything that any Replica showed at `time`.
  void source_caught_up_to(Time time);
  // History that the Source has, but no longer numbers: earlier timelines, earlier writers.
  void source_inherited(const Position& past) { past_ = past; }

  void read_started(ServerIndex server) { ++servers_[server].busy; }
  void read_ended(ServerIndex server) { --servers_[server].busy; }

  std::size_t size() const { return servers_.size(); }
  // The one server that is writable.
  std::optional<ServerIndex> source() const { return source_; }
  bool source_is_probed() const { return source_ && source_fit_; }
  // False where no read can go to a Replica, so that the Source alone keeps the promise.
  bool splits() const { return servers_.size() > 1 && source_fit_; }
  RunId run(ServerIndex server) const { return servers_[server].run; }
  bool is_replica(ServerIndex server) const;  // up, fit and not writable
  bool serves(ServerIndex server) const;
  bool shows(ServerIndex server, const Floor& floor) const;
  Duration lag(ServerIndex server) const { return servers_[server].lag; }
  Time probed_at(ServerIndex server) const { return servers_[server].probed_at; }
  unsigned busy(ServerIndex server) const { return servers_[server].busy; }
  const History& history() const { return history_; }

  // Whether a position that a client brought is known to be part of the Source's history.
  bool vouches_for(const Position& position) const;
  // The floor with a position for every mark; none until the Source has been probed after the last of them.
  std::optional<Floor> with_positions(const Floor& floor) const;

 private:
  struct Server {
    RunId run = no_run;
    bool writable = false;
    bool fit = false;
    Position shown;
    Time probed_at = never;
    Time caught_up_to = never;
    std::optional<Time> eligible_since;
    Duration lag{};
    unsigned busy = 0;
  };

  void find_source();
  void measure(Server& server);

  std::vector<Server> servers_;
  Duration max_lag_;
  std::optional<ServerIndex> source_;
  bool source_fit_ = true;
  History history_;
  Position past_;
};

}  // namespace tidemark::routing
