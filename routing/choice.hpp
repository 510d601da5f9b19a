#pragma once

#include <bitset>
#include <optional>

#include "routing/cluster.hpp"
#include "routing/reason.hpp"

namespace tidemark::routing {

inline constexpr std::size_t max_servers = 33;
using ServerSet = std::bitset<max_servers>;

// How a session has fared, which decides ties and when it tries to get back to a Replica.
struct Habit {
  static constexpr std::uint8_t redirects_before_rejoin = 3;

  std::uint8_t replica = 0;  // where it last read, or where it starts
  std::uint8_t redirects = 0;

  void note(ServerIndex server, bool redirected, bool tried_rejoin);
};

// A statement that needs a server.
struct Read {
  Floor floor;
  Time arrived;
  bool needs_source = false;
  std::optional<Habit> habit;  // none for everyone
  ServerSet refused;           // Replicas that have dropped it

  std::optional<Time> waiting_since;  // the first probes' round trip does not count
  bool may_run_early = false;         // it is cheap to run twice, and its answer can be held back
  bool rejoins() const { return habit && habit->redirects >= Habit::redirects_before_rejoin; }
};

// The probes that waiting reads need.
struct Demand {
  Time source_after = never;       // a probe of the Source sent after this
  Time source_shown = never;       // proof that the Source shows what the Replicas showed then
  ServerSet replicas;              // a new probe of each
  Time oldest_wait = Time::max();  // when the first read that waits for a Replica arrived
  Time newest_wait = never;        // when the last read that waits arrived
  bool by_position = false;        // one may need less of a Replica than the next position in the Source's history

  void add(const Demand& other);
};

struct Choice {
  enum class Action : std::uint8_t { run, wait, fail, lost } action = Action::wait;
  ServerIndex server = 0;
  std::optional<Reason> diverted;  // why a read that could have run on a Replica does not
  Time until{};                    // when to choose again, if no probe answers before
  Demand demand;
  // It runs while the Source is being probed, on a Replica that shows this version of the history. See confirm().
  std::optional<std::uint64_t> early = {};
};

// Where a read runs, given what is known now. `turn` varies between calls, to spread reads over equal Replicas.
Choice choose(const Cluster& cluster, const Policy& policy, Read& read, Time now, std::size_t turn);

// Whether the answer of a read that ran early counts: it does once a probe proves that the Source had gone no further.
enum class Confirmation : std::uint8_t { pending, confirmed, refuted };
Confirmation confirm(const Cluster& cluster, const Read& read, ServerIndex server, std::uint64_t version);

}  // namespace tidemark::routing
