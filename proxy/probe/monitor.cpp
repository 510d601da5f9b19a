#include "proxy/probe/monitor.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

Monitor::Monitor(Worker& worker) : worker_(worker), cluster_(0, worker.config().reads.policy.max_lag) {}

void Monitor::list(ServerIndex server) {
  cluster_.set_listed(server, worker_.setup().servers[server].listed);
  if (server == probers_.size()) {
    probers_.push_back(std::make_unique<Prober>(worker_, *this, server));
    greetings_.emplace_back();
  }
  consider_soon();
}

void Monitor::consider_soon() {
  if (std::exchange(considering_, true)) return;
  worker_.loop.defer([this] {
    considering_ = false;
    for (const auto& prober : probers_) prober->consider(net::Clock::now());
  });
}

void Monitor::met(Link& link) {
  greetings_[link.server()] = link.greeting();
  if (script_) return;
  dialect_ = link.dialect();
  script_ = dialect_ == sql::Dialect::postgres ? make_postgres_script(cluster_)
            : dialect_ == sql::Dialect::mysql  ? make_mysql_script(cluster_)
                                               : make_mariadb_script(cluster_);
}

void Monitor::changed(ServerIndex server) {
  const Survey& survey = probers_[server]->survey();
  const std::optional<ServerIndex> before = cluster_.source();
  cluster_.server_is_up(server, survey.run, survey.writable, survey.run != routing::no_run && survey.fault.empty());
  const std::optional<ServerIndex> source = cluster_.source();
  if (source) greeting_ = greetings_[*source];
  if (source && source != before) log::info("{} is the Source", worker_.server_name(*source));
  if (!source && (before || survey.writable)) log::error("there is no Source: {}", source_trouble());
  worker_.pool(server).server_changed();
  if (before && before != source && before != server) worker_.pool(*before).server_changed();
  if (!source || source == before) return;
  for (ServerIndex other = 0; other < cluster_.size(); ++other) worker_.pool(other).source_is(cluster_.run(*source));
}

void Monitor::learnt() {
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    worker_.metrics.server_state(server, cluster_.run(server) != routing::no_run, cluster_.source() == server,
                                 cluster_.serves(server), cluster_.lag(server));
    if (cluster_.has_diverged(server) && !diverged_[server]) {
      log::error("no reads go to {}: {}", worker_.server_name(server), trouble(server));
    }
    diverged_[server] = cluster_.has_diverged(server);
  }
  // It stays ready without a Source: sessions go on reading, and other statements wait for the next.
  if (cluster_.source()) worker_.set_ready();
  worker_.room.wake();
  consider_soon();
}

std::string Monitor::trouble(ServerIndex server) const {
  const Prober& prober = *probers_[server];
  if (!prober.failure().empty()) return prober.failure();
  if (!prober.survey().fault.empty()) return prober.survey().fault;
  if (cluster_.has_diverged(server)) return "it has commits that the Source has not; copy it anew from the Source";
  if (!cluster_.is_replica(server) || cluster_.serves(server) || !cluster_.splits()) return {};
  return cluster_.lag(server) > worker_.config().reads.policy.max_lag
             ? "it is further behind than reads.max_lag"
             : "it has yet to show what the Source had reached when it joined; check that it replicates from the "
               "Source";
}

std::string Monitor::source_trouble() const {
  std::string writable;
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    if (probers_[server]->survey().writable) writable += (writable.empty() ? "" : ", ") + worker_.server_name(server);
  }
  if (!writable.empty()) return "several servers are writable (" + writable + "); make all but one read-only";
  const std::string& failure = probers_[worker_.setup().configured_source]->failure();
  return failure.empty() ? "no server is writable" : "no server is writable (" + failure + ")";
}

}  // namespace tidemark
