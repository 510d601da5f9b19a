#include "tests/simulation/proxy.hpp"

#include <utility>

namespace tidemark::simulation {

Proxy::Proxy(World& world, const Database& database, std::size_t number, Duration max_lag)
    : cluster(server_count, max_lag), world_(world), database_(database), number_(number), max_lag_(max_lag) {}

void Proxy::restart() {
  world_.say("proxy ", number_, " restarts");
  cluster = Cluster(server_count, max_lag_);
  probers_ = {};
  evidence_ = {};
}

void Proxy::drop_link(ServerIndex index) {
  world_.say("proxy ", number_, " loses its link to server ", index);
  probers_[index] = {};
  cluster.server_is_down(index);
}

void Proxy::advance_probe(ServerIndex index, const Demand& demand, Duration interval) {
  Prober& prober = probers_[index];
  if (world_.now < prober.stalled_until) return;
  if (prober.answer) {
    prober.busy = false;
    return read_answer(index, *std::exchange(prober.answer, std::nullopt));
  }
  if (prober.busy) {
    prober.answer = database_.answer(index);
    return;
  }
  prober.proving = demand.source_shown != never;
  const bool wanted =
      cluster.source() == index ? demand.source_after > prober.sent || prober.proving : demand.replicas[index];
  if (!wanted && world_.now - interval < prober.sent) return;
  prober.busy = true;
  prober.sent = world_.now;
}

void Proxy::read_answer(ServerIndex index, const Answer& answer) {
  Prober& prober = probers_[index];
  if (answer.run != cluster.run(index) || answer.writable != cluster.is_writable(index)) {
    world_.say("proxy ", number_, " finds server ", index, " as run ", answer.run, answer.writable ? ", writable" : "");
    prober = {};
    return cluster.server_is_up(index, answer.run, answer.writable, answer.run != no_run);
  }
  if (answer.run == no_run || answer.writable != (cluster.source() == index)) return;
  world_.say("proxy ", number_, " hears that server ", index, " has ", Listed{answer.counted});
  prober.counted = answer.counted;
  if (answer.writable) return read_source(index, answer);
  cluster.server_showed(index, prober.sent, answer.shown);
}

void Proxy::read_source(ServerIndex index, const Answer& answer) {
  const Prober& prober = probers_[index];
  if (answer.run != evidence_.run) unseen_.clear();
  weigh(index, answer, prober.sent);
  cluster.source_inherited(answer.past, answer.began_at);
  cluster.source_reached(prober.sent, answer.reached, answer.shipped);
  const bool idle_postgres = database_.flavour == Flavour::postgres && answer.visible == answer.logged;
  if (database_.flavour == Flavour::mysql || idle_postgres) cluster.server_showed(index, prober.sent, answer.shown);
  if (database_.flavour == Flavour::mysql || !prober.proving) return;

  // No position says what these Sources show. Their probes prove that a commit has become visible.
  unseen_.push_back({answer.counted, prober.sent, answer.reached});
  for (; !unseen_.empty() && includes(answer.visible, unseen_.front().logged); unseen_.pop_front()) {
    if (database_.flavour == Flavour::mariadb) cluster.server_showed(index, prober.sent, unseen_.front().reached);
    cluster.source_caught_up_to(unseen_.front().sent);
  }
}

void Proxy::weigh(ServerIndex index, const Answer& answer, Time sent) {
  if (answer.run != evidence_.run) {
    const Commits gone = evidence_.counted & ~answer.logged;
    evidence_.handovers.push_back({index == evidence_.server ? evidence_.run : no_run, sent, answer.plainly_lost,
                                   includes(answer.plainly_lost, gone) ? gone : Commits()});
    if (std::exchange(evidence_.losses, answer.losses) != answer.losses) evidence_.learnt_of_loss = world_.now;
  }
  evidence_.run = answer.run;
  evidence_.server = index;
  evidence_.sent = sent;
  evidence_.counted = answer.counted;
  evidence_.ended = answer.ended;
}

bool Proxy::may_be_sound(RunId run) const {
  for (ServerIndex index = 0; index < server_count; ++index) {
    if (run != no_run && cluster.run(index) == run) return (probers_[index].counted & evidence_.ended).none();
  }
  return false;
}

Commits Proxy::proves_lost(const Floor& floor) const {
  Commits proved;
  if (database_.lost.none()) return proved;
  for (const Mark& mark : floor.marks()) {
    if (mark.run == evidence_.run || may_be_sound(mark.run)) continue;
    Commits by_number = evidence_.sent >= mark.time ? evidence_.ended : Commits();
    Commits by_time;
    for (const Handover& handover : evidence_.handovers) {
      if (mark.run == no_run) break;
      if (handover.restarted == mark.run) by_number |= handover.plainly_lost;
      if (mark.time <= handover.learnt) by_time |= handover.witnessed;
    }
    for (std::size_t id = 0; id < database_.commits.size(); ++id) {
      if (mark.exact() ? by_number[id] && mark.position.without_gaps().covers(database_.position_of(id))
                       : by_time[id] && mark.time > database_.commits[id].first_shown) {
        proved.set(id);
      }
    }
  }
  return proved;
}

}  // namespace tidemark::simulation
