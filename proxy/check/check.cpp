#include "proxy/check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "proxy/check/server.hpp"
#include "proxy/net/tls.hpp"

namespace tidemark::check {
namespace {

using routing::Position;

constexpr std::chrono::milliseconds catch_up_poll{50};
constexpr std::chrono::seconds longest_catch_up{60};

void inspect_settings(const Config& config, Section& section) {
  try {
    const net::TlsContext to_servers(config.tls.servers);
    if (!config.tls.clients.cert_file.empty()) const net::TlsContext to_clients(config.tls.clients);
  } catch (const std::runtime_error& error) {
    section.error(error.what());
  }
  if (config.replicas.empty()) section.warning("there is no Replica, so no read can move; list them under `replicas`");
  if (!config.reads.offload) section.warning("reads.offload is false, so no read moves; set it to true when ready");
  for (const net::Address& address : config.listen) {
    if (is_on_this_host(address) || !config.tls.clients.cert_file.empty()) continue;
    section.warning(
        fmt::format("clients at {} cannot use TLS; set tls.clients.cert_file and key_file", address.text()));
  }
}

void drop_duplicates(std::vector<Server>& servers) {
  for (auto server = servers.begin(); server != servers.end(); ++server) {
    const auto same = [&](const Server& other) { return other.connection && other.survey.run == server->survey.run; };
    const auto earlier = std::find_if(servers.begin(), server, same);
    if (!server->connection || earlier == server) continue;
    server->section.error(fmt::format("it is the same server as {}; list each server once", earlier->address.text()));
    server->connection.reset();
  }
}

// The first writable server, unless it is a Replica that was left writable. Any further one is a finding.
Server* find_source(std::vector<Server>& servers, Section& general) {
  Server* source = nullptr;
  for (Server& server : servers) {
    if (!server.connection || !server.survey.writable) continue;
    if (server.survey.replicates && &server != &servers.front()) {
      server.section.error("it replicates but is writable; run there: SET GLOBAL read_only = ON");
    } else if (source != nullptr) {
      server.section.error(fmt::format(
          "it is writable, and so is {}, so neither gets writes; make it a read-only Replica, or take it off the list",
          source->address.text()));
      server.connection.reset();
    } else {
      source = &server;
    }
  }
  if (source == nullptr) {
    general.error("no listed server was found writable, so there is no Source; give the writable one as `source`");
  } else if (source != &servers.front() && servers.front().connection) {
    general.warning(fmt::format("the writable server is {}; give that one as `source`", source->address.text()));
  }
  return source;
}

bool share_an_origin(const Position& one, const Position& other) {
  const auto same_origin = [](const routing::Span& left, const routing::Span& right) {
    return left.origin == right.origin;
  };
  const auto& spans = one.spans();
  return std::find_first_of(spans.begin(), spans.end(), other.spans().begin(), other.spans().end(), same_origin) !=
         spans.end();
}

// The Replica is asked first, so that the Source's answer includes whatever it shipped.
void compare_histories(Server& replica, Server& source) {
  const Position held = replica.dialect->held(*replica.connection);
  const Position history = source.dialect->history(*source.connection);
  if (history.covers(held)) return;
  if (share_an_origin(held, history)) {
    replica.section.error(fmt::format("it has diverged: it has commits that the Source has not; {}",
                                      replica.dialect->cure_for_divergence()));
  } else {
    replica.section.error("it belongs to another cluster; take it off the list, or make it a copy of the Source");
  }
}

void await_catch_up(Server& replica, const Position& reached, routing::Time began, const Config& config) {
  const auto limit = std::min<routing::Duration>(config.reads.policy.max_lag, longest_catch_up);
  while (!replica.dialect->shown(*replica.connection).covers(reached)) {
    if (std::chrono::steady_clock::now() > began + limit) {
      const auto text = fmt::format("it is more than {:g} s behind the Source; run there: {}",
                                    std::chrono::duration<double>(limit).count(), replica.dialect->status_statement());
      return limit == config.reads.policy.max_lag ? replica.section.error(text) : replica.section.warning(text);
    }
    std::this_thread::sleep_for(catch_up_poll);
  }
}

void inspect_capacity(Server& server, const Config& config, std::string_view key, std::uint64_t for_each_thread) {
  const std::uint64_t most = for_each_thread * config.threads;
  if (most < server.max_connections) return;
  server.section.warning(fmt::format("this proxy alone may open {} connections, and max_connections is {}; lower {}",
                                     most, server.max_connections, key));
}

void inspect_replicas(std::vector<Server>& servers, Server& source, const Config& config) {
  const routing::Time began = std::chrono::steady_clock::now();
  const Position reached = source.dialect->reached(*source.connection);
  for (Server& replica : servers) {
    if (&replica == &source || !replica.connection) continue;
    if (replica.dialect != source.dialect) {
      replica.section.error(fmt::format("the Source is {}; take it off the list", source.dialect->name()));
      continue;
    }
    inspect_capacity(replica, config, "pool.replica_connections", config.pool.replica_connections);
    attempt(replica, [&] {
      compare_histories(replica, source);
      replica.dialect->inspect_replica(*replica.connection, *source.connection, config, replica.section);
      if (replica.section.count(Severity::error) == 0) await_catch_up(replica, reached, began, config);
    });
  }
}

}  // namespace

Report examine(const Config& config) {
  Report report;
  Section& general = report.sections.emplace_back(Section{"Set-up"});
  inspect_settings(config, general);
  std::vector<Server> servers = list_servers(config, report);
  for (Server& server : servers) visit(server, config);
  drop_duplicates(servers);

  Server* const source = find_source(servers, general);
  for (Server& server : servers) {
    if (server.connection) server.section.title += &server == source ? ", Source" : ", Replica";
  }
  if (source == nullptr) return report;
  if (config.pool.lend_source)
    inspect_capacity(*source, config, "pool.source_connections", config.pool.source_connections);
  attempt(*source, [&] {
    source->dialect->inspect_source(*source->connection, source->section);
    inspect_replicas(servers, *source, config);
  });
  return report;
}

}  // namespace tidemark::check
