#pragma once

#include <memory>
#include <optional>
#include <string>

#include "proxy/server/link.hpp"
#include "routing/choice.hpp"

namespace tidemark {

// What a server is, as opposed to where it stands.
struct Survey {
  routing::RunId run = routing::no_run;
  std::string instance;  // what Link::introduce() answers on it
  bool writable = false;
  bool replicates = false;  // MySQL: it applies another server's log, though it is writable
  routing::Position past;   // see Cluster::source_inherited
  std::optional<routing::Position> began_at;
  std::string fault;  // what keeps it from holding the promise, and how to mend that; empty if nothing does
};

// The statements that probe one kind of database, and what their answers mean. It does no I/O.
class ProbeScript {
 public:
  virtual ~ProbeScript() = default;

  // For each new connection, before its first probe.
  virtual std::string_view opening() const { return {}; }
  virtual std::string survey(std::string_view server_version) const = 0;
  virtual std::optional<Survey> read_survey(ServerIndex server, const QueryResult& result) = 0;

  // Whether a probe of this server would help to prove that the Source shows what the Replicas showed at `time`.
  virtual bool helps_source_show(ServerIndex server, Time time) const = 0;
  virtual std::string probe(ServerIndex server, Time now, const routing::Demand& demand) = 0;
  // Tells the cluster. False if the answer does not fit the survey.
  virtual bool read_probe(ServerIndex server, Time sent, const QueryResult& result) = 0;

  // Makes the Source ship the log that it holds back.
  virtual std::string_view flush() const { return {}; }
};

std::unique_ptr<ProbeScript> make_mysql_script(routing::Cluster& cluster);
std::unique_ptr<ProbeScript> make_mariadb_script(routing::Cluster& cluster);
std::unique_ptr<ProbeScript> make_postgres_script(routing::Cluster& cluster);

}  // namespace tidemark
