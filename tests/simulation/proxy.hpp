#pragma once

#include <deque>

#include "tests/simulation/database.hpp"

namespace tidemark::simulation {

// One thread of one proxy: a real Cluster, told what proxy/probe and the probe scripts would tell it.
class Proxy {
 public:
  Proxy(World& world, const Database& database, std::size_t number, Duration max_lag);

  void restart();
  void drop_link(ServerIndex index);
  void stall(ServerIndex index, Time until) { probers_[index].stalled_until = until; }
  // Sends a probe if one is due or in demand, runs the one that was sent, or reads its answer.
  void advance_probe(ServerIndex index, const Demand& demand, Duration interval);

  // The lost commits for which this floor and this proxy's probes are proof.
  Commits proves_lost(const Floor& floor) const;
  Time learnt_of_loss() const { return evidence_.learnt_of_loss; }

  Cluster cluster;

 private:
  struct Prober {
    bool busy = false;
    Time sent = never;
    bool proving = false;  // that the Source shows what it has logged
    std::optional<Answer> answer;
    Commits counted;  // by the last answer
    Time stalled_until = never;
  };

  struct Unseen {
    Commits logged;
    Time sent;
    Position reached;
  };

  // One run of the Source gave way to another.
  struct Handover {
    RunId restarted;  // the earlier run, if both are of one server
    Time learnt;
    Commits plainly_lost;
    Commits witnessed;  // those of them that a probe of the earlier run had counted
  };

  // What the probes of the Source have brought, in terms of the truth.
  struct Evidence {
    RunId run = no_run;
    ServerIndex server = 0;
    Time sent = never;
    Commits counted;
    Commits ended;
    unsigned losses = 0;  // when this run was first probed
    Time learnt_of_loss = never;
    std::vector<Handover> handovers;
  };

  void read_answer(ServerIndex index, const Answer& answer);
  void read_source(ServerIndex index, const Answer& answer);
  void weigh(ServerIndex index, const Answer& answer, Time sent);
  bool may_be_sound(RunId run) const;

  World& world_;
  const Database& database_;
  std::size_t number_;
  Duration max_lag_;
  std::array<Prober, server_count> probers_;
  std::deque<Unseen> unseen_;
  Evidence evidence_;
};

}  // namespace tidemark::simulation
