#include "tests/chaos/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <numeric>

namespace tidemark::test {
namespace {

using Link = Forwarder::State;

// Some end before a proxy gives a server up, and some after. The last two are left out of the short form.
constexpr std::array fault_times{200ms, 200ms, 700ms, 700ms, 2000ms, 2000ms, 6000ms};

}  // namespace

Stage::Stage(unsigned seed)
    : random_(seed),
      links_{Forwarder(cluster().port(Server::source)), Forwarder(cluster().port(Server::replica1)),
             Forwarder(cluster().port(Server::replica2))},
      steady(options(redis_.yaml() + "threads: 2")),
      restarted(options(redis_.yaml())),
      by_connection(options("reads: {scope: connection}")) {
  std::ranges::iota(order_, 0);
}

ProxyOptions Stage::options(const std::string& yaml) const {
  ProxyOptions options{.yaml = yaml};
  for (const Server server : all_servers) options.through[server] = links_.at(static_cast<std::size_t>(server)).port();
  return options;
}

std::array<Stage::Fault, Stage::kinds> Stage::server_faults() {
  const Server source = cluster().source();
  const Server replica = all_servers.at((static_cast<std::size_t>(source) + 1 + below(2)) % all_servers.size());
  Forwarder* const any_link = &links_.at(below(links_.size()));
  const auto fault = [](const char* name, void (Cluster::*begin)(Server), void (Cluster::*end)(Server), Server server) {
    return Fault{name, [=] { (cluster().*begin)(server); }, [=] { (cluster().*end)(server); }};
  };
  const auto link_fault = [&](const char* name, Link state) {
    return Fault{name, [=] { any_link->set(state); }, [=] { any_link->set(Link::open); }};
  };
  // The crashed Source comes back out of the proxies' reach, to hand over the commits that it had not shipped.
  const Fault failover{"the Source crashes, and a Replica is promoted",
                       [this, source] {
                         cluster().kill(source);
                         link(source).set(Link::cut);
                       },
                       [this, source, replica] {
                         cluster().restart(source);
                         cluster().switch_over(replica);
                         link(source).set(Link::open);
                       }};
  return {fault("a Replica crashes", &Cluster::kill, &Cluster::restart, replica),
          fault("a Replica hangs", &Cluster::freeze, &Cluster::thaw, replica),
          fault("a Replica stalls", &Cluster::pause, &Cluster::resume, replica),
          fault("the Source crashes", &Cluster::kill, &Cluster::restart, source),
          fault("the Source hangs", &Cluster::freeze, &Cluster::thaw, source),
          link_fault("a link is cut", Link::cut),
          link_fault("a link passes nothing", Link::black_hole),
          failover,
          {"the Source hands over to a Replica", [=] { cluster().switch_over(replica); }, [] {}}};
}

Stage::Fault Stage::other_fault() {
  const auto hang = [](const Proxy& proxy) {
    return Fault{"a proxy hangs", [pid = proxy.pid()] { kill(pid, SIGSTOP); },
                 [pid = proxy.pid()] { kill(pid, SIGCONT); }};
  };
  const auto end_proxy = [this](const char* name, int signal) {
    return Fault{name, [this, signal] { kill(restarted.pid(), signal); }, [this] { restarted.restart(); }};
  };
  const std::array<Fault, 6> faults{
      {end_proxy("a proxy crashes", SIGKILL),
       end_proxy("a proxy is stopped", SIGTERM),
       hang(steady),
       hang(by_connection),
       {"Redis crashes", [this] { redis_.crash(); }, [this] { redis_.start(); }},
       {"Redis is saved and flushed", [this] { redis_.command("SAVE"); }, [this] { redis_.command("FLUSHALL"); }}}};
  return faults.at(below(faults.size()));
}

bool Stage::run_fault() {
  if (rounds_ % kinds == 0) std::shuffle(order_.begin(), order_.end(), random_);
  std::vector<Fault> faults{server_faults().at(order_.at(rounds_++ % kinds))};
  if (below(2) == 0) faults.push_back(other_fault());
  const auto time = fault_times.at(below(fault_times.size() - (rounds_ <= kinds ? 2 : 0)));
  for (const Fault& fault : faults) {
    fmt::print("round {}: {}, for {} ms\n", rounds_, fault.name, time.count());
    std::fflush(stdout);
    fault.begin();
  }
  sleep_for(time);
  std::shuffle(faults.begin(), faults.end(), random_);
  for (const Fault& fault : faults) fault.end();
  return std::ranges::any_of(
      faults, [](const Fault& fault) { return std::string_view(fault.name).starts_with("the Source crashes"); });
}

void Stage::wait_recovered() const {
  for (const Proxy* proxy : {&steady, &restarted, &by_connection}) {
    wait_until("the proxy listens", [&] { return is_listening(proxy->http_port()); });
    for (const Server server : all_servers) proxy->wait_serving(server, server != cluster().source());
  }
}

}  // namespace tidemark::test
