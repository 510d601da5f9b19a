#include "proxy/probe/monitor.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

Monitor::Monitor(Worker& worker)
    : worker_(worker),
      cluster_(worker.server_count(), worker.config().reads.policy.max_lag),
      greetings_(cluster_.size()) {
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    probers_.push_back(std::make_unique<Prober>(worker, *this, server));
  }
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
}

void Monitor::learnt() {
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    worker_.metrics.server_state(server, cluster_.run(server) != routing::no_run, cluster_.source() == server,
                                 cluster_.serves(server), cluster_.lag(server));
  }
  worker_.set_ready(cluster_.source().has_value());
  worker_.room.wake();
  consider_soon();
}

std::string Monitor::source_trouble() const {
  std::string writable;
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    if (probers_[server]->survey().writable) writable += (writable.empty() ? "" : ", ") + worker_.server_name(server);
  }
  if (!writable.empty()) return "several servers are writable (" + writable + "); make all but one read-only";
  const std::string& failure = probers_.front()->failure();
  return failure.empty() ? "no server is writable" : "no server is writable (" + failure + ")";
}

}  // namespace tidemark
