#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "proxy/check/dialect.hpp"

namespace tidemark::check {

// One listed server, and what it alone can tell.
struct Server {
  net::Address address;
  Section& section;
  net::ConnectTls tls;

  std::unique_ptr<Connection> connection = {};  // as the probes' user; null if it cannot be examined further
  const Dialect* dialect = nullptr;
  Survey survey = {};
  std::uint64_t max_connections = 0;
};

// The Source, then the Replicas. A Replica's name with several addresses gives one server for each.
std::vector<Server> list_servers(const Config& config, Report& report);

// Connects as each user, and runs the proxy's own survey.
void visit(Server& server, const Config& config);

bool is_on_this_host(const net::Address& address);

// Runs a part of the examination. If the server fails it, that is a finding.
template <typename Step>
void attempt(Server& server, const Step& step) {
  try {
    step();
  } catch (const DatabaseError& error) {
    // A missing grant, which the survey has reported, would only be reported again.
    if (server.survey.fault.empty()) server.section.error(std::string("it could not be examined: ") + error.what());
  }
}

}  // namespace tidemark::check
