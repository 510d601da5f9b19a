// A seed is a storm, in which everything moves in a random order among faults, and then a calm.
#include <algorithm>

#include "routing/position_text.hpp"
#include "tests/simulation/client.hpp"

namespace tidemark::simulation {
namespace {

constexpr std::uint64_t seed_count = 10'000;
constexpr int storm_steps = 3000;
constexpr std::size_t storm_commits = 90;  // the rest are for the calm
constexpr int max_faults = 14;
constexpr std::size_t proxy_count = 3;
constexpr std::size_t threads_of_first = 2;  // these proxies are threads of one process, and share its names

enum class Fault : std::uint8_t {
  restart_replica,
  restart_source,
  switch_over,
  fail_over,
  pause,
  errant,
  rebuild,
  drop_link,
  stall,
  restart_proxy,
  count
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, bool traced, Tally& tally)
      : world_(seed, traced),
        database_(world_, static_cast<Flavour>(seed % 3)),
        shared_{world_, database_, {}, {}, tally} {
    shared_.policy = {.wait = world_.one_in(3) ? 0ms : 50ms,
                      .on_timeout = world_.one_in(4) ? OnTimeout::fail : OnTimeout::redirect,
                      .rejoin = 100ms,
                      .deadline = 200ms,
                      .max_lag = world_.one_in(3) ? 100ms : 10s};
    forget_names();
    for (std::size_t number = 0; number < proxy_count; ++number) {
      proxies_.emplace_back(world_, database_, number, shared_.policy.max_lag);
    }
    for (const Kind kind : {Kind::everyone, Kind::connection, Kind::token}) add_session({kind}, 1);
    add_session({Kind::name_in_redis, 1}, 2);
    add_session({Kind::name_in_memory, 2}, 2);
    add_session({Kind::name_in_memory, 3}, 1);
  }

  void run() {
    settle();
    storm();
    end_faults();
    calm();
  }

 private:
  void add_session(const Session& session, int clients) {
    sessions_.push_back(session);
    for (; clients > 0; --clients) clients_.emplace_back(shared_, sessions_.back(), clients_.size());
  }

  void forget_names() { shared_.names.emplace(1 + world_.below(2), world_.now); }

  void send(Client& client, Statement statement) {
    const std::size_t choices = client.kind() == Kind::connection       ? 1
                                : client.kind() == Kind::name_in_memory ? threads_of_first
                                                                        : proxy_count;
    client.send(statement, proxies_[world_.below(choices)]);
  }

  Demand demand_on(const Proxy& proxy) const {
    Demand demand;
    for (const Client& client : clients_) client.add_demand(proxy, demand);
    return demand;
  }

  // Each seed has its own faults and speeds, so that rare mixes are common in some.
  void storm() {
    const std::size_t faults = world_.below(1U << static_cast<unsigned>(Fault::count));
    const std::size_t server_sloth = 1 + world_.below(6);
    const std::size_t write_odds = 3 + world_.below(8);
    const bool owns_gtids = world_.one_in(3);
    const Duration interval = world_.one_in(2) ? 20ms : 250ms;
    int faults_left = max_faults;
    for (int step = 0; step < storm_steps; ++step) {
      world_.now += 1us + world_.below(1000) * 1us;
      const std::size_t roll = world_.below(100);
      const bool writes = world_.one_in(write_odds) && database_.commits.size() < storm_commits;
      if (roll < 50) {
        Proxy& proxy = proxies_[world_.below(proxy_count)];
        proxy.advance_probe(world_.below(server_count), demand_on(proxy), interval);
      } else if (roll < 80) {
        Client& client = clients_[world_.below(clients_.size())];
        const Statement read = world_.one_in(5) ? Statement::source_read : Statement::read;
        client.idle() ? send(client, writes ? Statement::write : read) : client.advance();
      } else if (roll < 96) {
        if (world_.one_in(server_sloth)) database_.advance(world_.below(server_count));
      } else if (roll < 98) {
        if (writes) database_.commit();
        if (owns_gtids) world_.one_in(2) ? database_.own_gtid() : database_.roll_back();
      } else if (roll == 98) {
        mend(world_.below(server_count));
      } else if (const std::size_t fault = world_.below(static_cast<std::size_t>(Fault::count));
                 (faults >> fault & 1) != 0 && faults_left-- > 0) {
        inflict(static_cast<Fault>(fault));
      }
    }
  }

  void mend(ServerIndex index) {
    database_.servers[index].paused = false;
    if (database_.servers[index].run != no_run) return;
    database_.start(index, world_.one_in(3));
    if (index == database_.source_index && twin()) settle();
  }

  std::optional<ServerIndex> twin() const {
    for (ServerIndex index = 0; index < server_count; ++index) {
      if (database_.is_twin(index)) return index;
    }
    return std::nullopt;
  }

  void inflict(Fault fault) {
    // Only a proxy that has watched all along can tell a twin from a sound Replica.
    if (const std::optional<ServerIndex> index = twin()) return database_.rebuild(*index);
    const ServerIndex index = world_.below(server_count);
    const ServerIndex replica = (database_.source_index + 1 + world_.below(server_count - 1)) % server_count;
    const std::size_t proxy = world_.below(proxy_count);
    const bool promotable = database_.servers[replica].run != no_run && !database_.has_diverged(replica);
    switch (fault) {
      case Fault::restart_replica:
      case Fault::restart_source: {
        const ServerIndex victim = fault == Fault::restart_source ? database_.source_index : replica;
        database_.stop(victim);
        if (world_.one_in(2)) mend(victim);
        return;
      }
      case Fault::switch_over:
      case Fault::fail_over:
        if (promotable) database_.promote(replica, fault == Fault::switch_over);
        return;
      case Fault::pause:
        database_.servers[index].paused = true;
        return;
      case Fault::errant:
        database_.servers[replica].errant = true;
        return;
      case Fault::rebuild:
        return database_.rebuild(replica);
      case Fault::drop_link:
        return proxies_[proxy].drop_link(index);
      case Fault::stall:
        return proxies_[proxy].stall(index, world_.now + world_.below(300) * 1ms);
      default:
        return restart(proxy);
    }
  }

  void restart(std::size_t victim) {
    if (victim < threads_of_first) forget_names();
    for (std::size_t number = 0; number < proxy_count; ++number) {
      if (number != victim && std::max(number, victim) >= threads_of_first) continue;
      proxies_[number].restart();
      for (Client& client : clients_) client.lose(proxies_[number]);
    }
  }

  // Every server and every probe takes a step.
  void tick(Duration interval) {
    for (ServerIndex index = 0; index < server_count; ++index) database_.advance(index);
    for (Proxy& proxy : proxies_) {
      const Demand demand = demand_on(proxy);
      for (ServerIndex index = 0; index < server_count; ++index) {
        world_.now += 10us;
        proxy.advance_probe(index, demand, interval);
      }
    }
  }

  // Time enough for each proxy to find each server, and to probe it four times. Clients stand still.
  void settle() {
    constexpr int ticks = 18;
    for (Proxy& proxy : proxies_) {
      for (ServerIndex index = 0; index < server_count; ++index) proxy.stall(index, never);
    }
    for (Server& server : database_.servers) server.reported = server.visible;
    for (int count = 0; count < ticks; ++count) tick(0ms);
  }

  void end_faults() {
    world_.say("the faults end");
    database_.roll_back();
    for (ServerIndex index = 0; index < server_count; ++index) mend(index);
    for (std::size_t count = 0; count < max_commits; ++count) {
      for (ServerIndex index = 0; index < server_count; ++index) database_.advance(index);
    }
    settle();
    const Commits ended = database_.answer(database_.source_index).ended;
    for (ServerIndex index = 0; index < server_count; ++index) {
      const bool diverged = database_.has_diverged(index);
      const bool plainly = database_.is_twin(index) || (database_.answer(index).counted & ended).any();
      for (const Proxy& proxy : proxies_) {
        const bool serves = proxy.cluster.serves(index);
        require(!serves || !plainly, "a Replica that has diverged stays in service");
        require(serves || diverged || index == database_.source_index, "a sound Replica stays out of service");
      }
      if (diverged) database_.rebuild(index);
    }
    // MariaDB's first commit after a promotion looks like lag until the Source is probed again.
    database_.commit();
    database_.flush();
    settle();
  }

  // Only the probes that reads ask for are sent, so a read that asks for the wrong ones fails.
  void finish_statements() {
    while (!std::ranges::all_of(clients_, [](const Client& client) { return client.idle(); })) {
      tick(1h);
      for (Client& client : clients_) {
        world_.now += 10us;
        client.advance();
      }
    }
  }

  void send_all(Statement statement, std::optional<Outcome> expected) {
    for (Client& client : clients_) {
      world_.now += 10us;
      send(client, statement);
    }
    finish_statements();
    for (const Client& client : clients_) {
      require(client.outcome() == expected.value_or(client.outcome()),
              "a statement is not served as it should be once the faults have ended");
    }
  }

  void calm() {
    shared_.policy.wait = 50ms;
    finish_statements();
    send_all(Statement::read, std::nullopt);  // it may be told of a loss
    send_all(Statement::write, Outcome::on_source);
    send_all(Statement::read, Outcome::on_replica);
    send_all(Statement::source_read, Outcome::on_source);
    send_all(Statement::read, Outcome::on_replica);
  }

  World world_;
  Database database_;
  Shared shared_;
  std::deque<Proxy> proxies_;
  std::deque<Session> sessions_;
  std::vector<Client> clients_;
};

bool passes(std::uint64_t seed, bool traced, Tally& tally) {
  try {
    Simulation(seed, traced, tally).run();
    return true;
  } catch (const std::runtime_error& violation) {
    std::cout << "seed " << seed << ": " << violation.what() << '\n';
    return false;
  }
}

int run_all() {
  Tally tally{};
  for (std::uint64_t seed = 1; seed <= seed_count; ++seed) {
    if (passes(seed, false, tally)) continue;
    std::cout << "for a trace, run: build/simulation " << seed << '\n';
    return 1;
  }
  std::cout << seed_count << " seeds pass. On a Replica, on the Source, dropped, TM001, TM002, TM003:";
  for (const std::size_t count : tally) std::cout << ' ' << count;
  std::cout << '\n';
  // A model that never comes to one of the outcomes has stopped testing it.
  return std::count(tally.begin(), tally.end(), 0) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tidemark::simulation

int main(int count, char** arguments) {
  using namespace tidemark::simulation;
  if (count == 1) return run_all();
  const std::optional<std::uint64_t> seed = parse_number(arguments[1]);
  if (!seed) {
    std::cerr << "usage: simulation [SEED]\n";
    return 2;
  }
  Tally tally{};
  return passes(*seed, true, tally) ? 0 : 1;
}
