#include "proxy/check/server.hpp"

#include <fmt/core.h>
#include <openssl/x509.h>

#include <algorithm>

#include "proxy/config/url.hpp"
#include "proxy/config/values.hpp"
#include "proxy/net/endpoint.hpp"
#include "proxy/runtime/server_list.hpp"
#include "routing/position_text.hpp"

namespace tidemark::check {
namespace {

using Mode = net::ConnectTls::Mode;

ServerList resolve_servers(const Config& config) {
  net::Loop loop;
  ServerList list;
  for (const net::Address& name : config.replicas) {
    if (name.is_literal()) continue;
    const std::vector<net::Endpoint> endpoints = net::resolve_blocking(loop, name).endpoints;
    std::vector<net::Address> addresses(endpoints.size());
    std::ranges::transform(endpoints, addresses.begin(), std::mem_fn(&net::Endpoint::ip_address));
    list.resolved(name, std::move(addresses));
  }
  list.update(config, net::Clock::now());
  return list;
}

std::unique_ptr<Connection> log_in(const Server& server, const Config& config, const User& user) {
  // On MySQL only probes need rights in the database of `source`.
  const bool needs_database = config.protocol == Protocol::postgres || user.name == config.probe_user.name;
  DatabaseUrl url{.protocol = config.protocol,
                  .user = user.name,
                  .password = user.password,
                  .address = server.address,
                  .port = server.address.port,
                  .database = needs_database ? config.database : "",
                  .tls = server.tls};
  if (url.tls.mode >= Mode::verify_ca && url.tls.ca_file.empty()) url.tls.ca_file = X509_get_default_cert_file();
  // Connector/C++ has no mode that prefers TLS.
  if (config.protocol == Protocol::mysql && url.tls.mode == Mode::prefer && !url.address.is_unix()) {
    try {
      url.tls.mode = Mode::require;
      return verify::connect(url);
    } catch (const DatabaseError&) {
      url.tls.mode = Mode::disable;
    }
  }
  return verify::connect(url);
}

std::unique_ptr<Connection> try_login(Server& server, const Config& config, const User& user) {
  try {
    return log_in(server, config, user);
  } catch (const DatabaseError& error) {
    const std::string_view cause = error.what();
    server.section.error(
        fmt::format("cannot connect as {}: {}", user.name, config::trim(cause.substr(0, cause.find('\n')))));
    return nullptr;
  }
}

// The survey's statements are sent one at a time, and their rows joined as the proxy would get them.
std::optional<Survey> run_survey(Server& server, std::string_view version) {
  constexpr std::uint16_t access_denied = 1227;
  routing::Cluster cluster(1, {});
  const std::unique_ptr<ProbeScript> script = server.dialect->script(cluster);
  const std::string statements = script->survey(version);
  QueryResult result;
  try {
    for (std::string_view rest = statements; !rest.empty();) {
      const std::size_t first_row = result.rows.size();
      for (const verify::Row& row : server.connection->rows(std::string(routing::take_field(rest, ';')))) {
        result.rows.emplace_back(row.begin(), row.end());
      }
      result.headings.push_back({server.connection->columns(), first_row, result.rows.size()});
    }
  } catch (const DatabaseError& error) {
    if (result.rows.empty() || error.kind != DatabaseError::Kind::refused) throw;
    result.error = {.sqlstate = "42000", .number = access_denied, .message = error.what()};
  }
  return script->read_survey(0, result);
}

void inspect_tls(Server& server, bool encrypted) {
  const Mode mode = server.tls.mode;
  if (server.address.is_unix()) return;
  if (!encrypted && mode >= Mode::require) {
    return server.section.error("it offers no TLS, which tls.servers.mode requires; give it a certificate");
  }
  if (is_on_this_host(server.address) || mode >= Mode::verify_ca) return;
  server.section.warning(encrypted
                             ? "its certificate is not checked; set tls.servers.ca_file"
                             : "the connection is not encrypted; give it a certificate, and set tls.servers.ca_file");
}

void identify(Server& server, const Config& config) {
  Connection& connection = *server.connection;
  server.dialect = config.protocol == Protocol::postgres                                   ? &postgres_dialect()
                   : ask(connection, "SELECT @@global.version LIKE '%MariaDB%'")[0] == "1" ? &mariadb_dialect()
                                                                                           : &mysql_dialect();
  const verify::Row basics = server.dialect->basics(connection);
  server.section.title +=
      fmt::format(", {} {}", server.dialect->name(), basics[0].substr(0, basics[0].find_first_of(" -")));
  server.max_connections = understood(routing::parse_number(basics[1]));
  inspect_tls(server, !basics[2].empty());
  server.survey = understood(run_survey(server, basics[0]));
  if (!server.survey.fault.empty()) server.section.error(server.survey.fault);
}

}  // namespace

bool is_on_this_host(const net::Address& address) {
  const bool loopback_ipv4 =
      address.host.starts_with("127.") && address.host.find_first_not_of("0123456789.") == std::string::npos;
  return address.is_unix() || loopback_ipv4 || address.host == "localhost" || address.host == "::1";
}

std::vector<Server> list_servers(const Config& config, Report& report) {
  std::vector<Server> servers;
  const ServerList list = resolve_servers(config);
  for (const ServerSlot& slot : list.slots()) {
    // The drivers can match a certificate only to the address that they dial.
    net::ConnectTls tls = config.tls.servers;
    if (slot.address.host != slot.certificate_host) tls.mode = std::min(tls.mode, Mode::verify_ca);
    servers.push_back({slot.address, report.sections.emplace_back(Section{slot.name}), tls});
  }
  return servers;
}

void visit(Server& server, const Config& config) {
  server.connection = try_login(server, config, config.probe_user);
  if (!server.connection) return;
  attempt(server, [&] { identify(server, config); });
  for (const User& user : config.users) {
    const bool is_probe_user = user.name == config.probe_user.name && user.password == config.probe_user.password;
    if (!is_probe_user && (server.survey.writable || !user.read_source)) try_login(server, config, user);
  }
  if (server.survey.run == routing::no_run) server.connection.reset();
}

}  // namespace tidemark::check
