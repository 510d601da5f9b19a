#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tests/simulation/world.hpp"

namespace tidemark::simulation {

enum class Flavour : std::uint8_t { mysql, mariadb, postgres };

struct Commit {
  Origin origin;
  std::uint64_t number;
  Time first_shown = Time::max();  // on any server
};

struct Server {
  RunId run = no_run;  // none while it is down
  bool writable = false;
  Commits logged;
  Commits visible;
  Commits reported;  // a Replica's position can trail what is visible
  Origin timeline = 1;
  bool errant = false;  // MySQL: it has a GTID of its own
  bool paused = false;
};

// What a probe finds, and the truth behind it.
struct Answer {
  RunId run = no_run;
  bool writable = false;
  Position reached;
  Position shipped;
  Position shown;
  Position past;
  std::optional<Position> began_at;

  Commits logged;
  Commits visible;
  Commits counted;       // those that `reached`, or a Replica's `shown`, stands for
  Commits plainly_lost;  // lost, with numbers beyond all that the Source claims of their origins
  Commits ended;         // the part of those whose origin the Source no longer numbers from
  unsigned losses = 0;
};

// A Source and its Replicas.
class Database {
 public:
  Database(World& world, Flavour kind);

  // Work, a step at a time.
  std::optional<std::size_t> commit();
  void own_gtid();  // MySQL: one that will roll back
  void roll_back();
  void flush() { shipped_ = source().logged; }
  void advance(ServerIndex index);

  // Faults.
  void stop(ServerIndex index);
  // A Replica can reopen behind where it was. A Source can lose commits: with `shipped_too`, even a Replica's.
  void start(ServerIndex index, bool shipped_too = false);
  void promote(ServerIndex index, bool lossless);
  void rebuild(ServerIndex index);

  Answer answer(ServerIndex index) const;
  Position position_of(std::size_t id) const { return Position::up_to(commits[id].origin, commits[id].number); }
  bool has_diverged(ServerIndex index) const { return (servers[index].logged & lost).any(); }
  // It holds lost commits whose numbers the Source gives out again.
  bool is_twin(ServerIndex index) const;
  Server& source() { return servers[source_index]; }
  const Server& source() const { return servers[source_index]; }

  const Flavour flavour;
  std::array<Server, server_count> servers;
  ServerIndex source_index = 0;  // the latest, which may be down
  std::vector<Commit> commits;
  Commits lost;
  unsigned losses = 0;  // a GTID that rolls back counts, since no probe can tell it from a commit
  Time last_loss = never;

 private:
  Origin origin() const { return flavour == Flavour::postgres ? source().timeline : source_index + 1; }
  std::uint64_t last_number(const Commits& among, std::optional<Origin> of = std::nullopt) const;
  Position exactly(const Commits& among) const;
  Position position(const Server& server, const Commits& among) const;
  Position past() const;
  std::size_t next_of(const Commits& among);
  void show(Server& server, const Commits& more);
  void begin_with(const Commits& kept, const Commits& before);
  void note_loss();

  World& world_;
  RunId runs_ = 0;
  Origin timelines_ = 1;
  Commits shipped_;
  std::uint64_t recovered_ = 1;  // PostgreSQL: where the Source's recovery ended
  bool owns_gtid_ = false;
};

}  // namespace tidemark::simulation
