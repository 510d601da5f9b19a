#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/server/link.hpp"
#include "routing/choice.hpp"

namespace tidemark::postgres {

// The text of a pg_snapshot.
struct XidSnapshot {
  std::uint64_t xmax = 0;
  std::vector<std::uint64_t> running;  // sorted

  static std::optional<XidSnapshot> parse(std::string_view text);
  bool shows(std::uint64_t committed) const;
};

// A PostgreSQL Source ships a commit before it shows it, and no LSN tells which commits are in between. So each
// Replica is asked which transactions it has as committed that the Source's snapshot lacks. For a Replica that does
// not answer, the Source's transactions that may be committing stand in.
class SourceVisibility {
 public:
  explicit SourceVisibility(routing::Cluster& cluster) : cluster_(cluster), replicas_(routing::max_servers) {}

  void source_restarted();
  void source_answered(Time sent, XidSnapshot snapshot);

  bool wants_to_ask(ServerIndex replica, Time time) const;
  std::string question(ServerIndex replica, Time now);
  // `shown` was read before `committed`, a list of numbers, was.
  bool replica_answered(ServerIndex replica, Time sent, const routing::Position& shown, std::string_view committed);
  void forget_question(ServerIndex replica) { replicas_[replica].asked.reset(); }

  bool wants_committers(Time now) const;
  static std::string_view committers_sql();
  // Rows from `first` on: a key, and whether it waits for something.
  void committers_answered(Time sent, const QueryResult& result, std::size_t first);

 private:
  struct Answer {
    Time sent;
    routing::Position shown;
    std::vector<std::uint64_t> committed;
  };

  struct Replica {
    std::optional<Time> asked;
    std::optional<Answer> unseen;
    Time cleared = routing::never;  // the Source shows all that this Replica showed then
  };

  struct Committer {
    std::string key;
    Time running_since;
  };

  bool is_silent(ServerIndex replica, Time now) const;
  void settle(Time now);

  routing::Cluster& cluster_;
  std::optional<XidSnapshot> snapshot_;
  std::vector<Replica> replicas_;
  std::vector<Committer> committers_;  // those of the probe sent at `committers_sent_` that are still in doubt
  Time committers_sent_ = routing::never;
};

}  // namespace tidemark::postgres
