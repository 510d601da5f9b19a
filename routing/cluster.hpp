#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "routing/floor.hpp"
#include "routing/history.hpp"
#include "routing/lineage.hpp"

namespace tidemark::routing {

using ServerIndex = std::size_t;

// What probes have told one thread about the servers.
class Cluster {
 public:
  Cluster(std::size_t servers, Duration max_lag) : servers_(servers), listed_(servers), max_lag_(max_lag) {}

  // A server is `fit` if it has the grants and settings that the promise needs.
  void server_is_up(ServerIndex index, RunId run, bool writable, bool fit);
  void server_is_down(ServerIndex index);
  // A server keeps its index while it is listed. A new index comes into being when it is first listed.
  void set_listed(ServerIndex index, bool listed);
  void set_max_lag(Duration max_lag) { max_lag_ = max_lag; }

  // Each time is when the probe was sent.
  void source_reached(Time sent, const Position& reached, const Position& shipped);
  void server_showed(ServerIndex index, Time sent, const Position& shown);
  // The Source shows everything that any Replica showed at `time`.
  void source_caught_up_to(Time time);
  // All that the Source has numbered, where that can be more than it has reached. Another proxy's `reached` is within
  // it.
  void source_numbered(Position position) { numbered_ = std::move(position); }
  // From a writable server, before its first probe: what it has of the origins that it no longer numbers from (earlier
  // timelines, earlier writers), and where its own stood when it began, if it can tell.
  void source_inherited(const Position& past, const std::optional<Position>& began_at = std::nullopt);

  void read_started(ServerIndex server) { ++servers_[server].busy; }
  void read_ended(ServerIndex server) { --servers_[server].busy; }

  std::size_t size() const { return servers_.size(); }
  // The one server that is writable.
  std::optional<ServerIndex> source() const { return source_; }
  bool source_is_probed() const { return source_ && source_fit_; }
  // False where no read can go to a Replica, so that the Source alone keeps the promise.
  bool splits() const { return listed_ > 1 && source_fit_; }
  bool is_listed(ServerIndex server) const { return servers_[server].listed; }
  bool is_writable(ServerIndex server) const { return servers_[server].writable; }
  // It has commits that the Source has not, and never will.
  bool has_diverged(ServerIndex server) const { return servers_[server].diverged; }
  RunId run(ServerIndex server) const { return servers_[server].run; }
  bool is_replica(ServerIndex index) const;  // up, fit and not writable
  bool serves(ServerIndex index) const;
  bool shows(ServerIndex index, const Floor& floor) const;
  Duration lag(ServerIndex server) const { return servers_[server].lag; }
  Time probed_at(ServerIndex server) const { return servers_[server].probed_at; }
  unsigned busy(ServerIndex server) const { return servers_[server].busy; }
  // The first position of the Source's history that a server does not show, less what it does.
  Position next_to_show(ServerIndex server) const;
  const History& history() const { return history_; }

  // Whether a mark that a client brought is known to be part of the Source's history, or of one that it replaced.
  bool vouches_for(const Mark& mark) const;
  // Whether it is known to hold commits that a failover or a crash has lost.
  bool has_lost(const Floor& floor) const;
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
    bool listed = true;
    Position ahead = {};            // what it showed, and the Source was not known to have
    std::uint64_t ahead_since = 0;  // as a count of the Source's answers
    bool diverged = false;
  };

  void find_source();
  void measure(Server& server);
  void follow_new_source(Time sent, const Position& reached);
  void check_divergence(Server& server);
  Position lacking(const Position& position) const;
  bool shows_lost(const Server& server) const;
  const Server* running(RunId run) const;

  std::vector<Server> servers_;
  std::size_t listed_;
  Duration max_lag_;
  std::optional<ServerIndex> source_;
  bool source_fit_ = true;
  History history_;
  RunId history_run_ = no_run;  // the Source that the history is of
  ServerIndex history_server_ = 0;
  std::uint64_t source_answers_ = 0;
  Lineage lineage_;
  Position numbered_;
  std::optional<Position> began_at_;
};

}  // namespace tidemark::routing
