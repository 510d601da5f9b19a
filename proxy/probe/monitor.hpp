#pragma once

#include <memory>
#include <string>
#include <vector>

#include "protocol/mysql/handshake.hpp"
#include "proxy/probe/prober.hpp"

namespace tidemark {

// One thread's probers, and what they have found.
class Monitor {
 public:
  explicit Monitor(Worker& worker);

  // Lets each prober act once the events that are ready now have added their demand.
  void consider_soon();
  // After a new setup. A server whose address is another now starts anew.
  void list(ServerIndex server);
  void reconnect(ServerIndex server) { probers_[server]->reconnect(); }

  routing::Cluster& cluster() { return cluster_; }
  const std::string& instance(ServerIndex server) const { return probers_[server]->survey().instance; }
  // Known once any server has answered.
  std::optional<sql::Dialect> dialect() const { return dialect_; }
  // The Source's, or that of the last Source there was.
  const std::optional<mysql::Greeting>& greeting() const { return greeting_; }
  // Why no server is the Source.
  std::string source_trouble() const;
  // Why a server is down, or serves no reads; empty if there is no trouble.
  std::string trouble(ServerIndex server) const;

 private:
  friend class Prober;

  ProbeScript& script() { return *script_; }
  void met(Link& link);
  void changed(ServerIndex server);
  void learnt();

  Worker& worker_;
  routing::Cluster cluster_;
  std::vector<std::unique_ptr<Prober>> probers_;
  std::vector<std::optional<mysql::Greeting>> greetings_;
  std::optional<mysql::Greeting> greeting_;
  std::optional<sql::Dialect> dialect_;
  std::unique_ptr<ProbeScript> script_;
  bool considering_ = false;
  routing::ServerSet diverged_;
};

}  // namespace tidemark
