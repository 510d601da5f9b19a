#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/postgres/scram.hpp"
#include "proxy/config/config.hpp"
#include "proxy/config/routing_rules.hpp"
#include "proxy/net/tls.hpp"
#include "proxy/runtime/server_list.hpp"

namespace tidemark {

// The config, and all that is derived from it. It never changes, so threads share it.
struct Setup {
  // Throws std::runtime_error for a certificate that cannot be used.
  explicit Setup(Config loaded);

  // Those who may log in. Null for anyone else.
  const User* user(std::string_view name) const;
  const postgres::ScramSecret* scram_secret(std::string_view name) const;
  const std::string& server_password(std::string_view name) const;

  Config config;
  RoutingRules rules;
  std::optional<net::TlsContext> client_tls;
  net::TlsContext server_tls;
  std::vector<ServerSlot> servers;  // by ServerIndex
  std::size_t configured_source = 0;
  std::vector<postgres::ScramSecret> scram_secrets;  // in the order of the users
};

}  // namespace tidemark
