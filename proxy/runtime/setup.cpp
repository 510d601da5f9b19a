#include "proxy/runtime/setup.hpp"

#include <algorithm>

namespace tidemark {

Setup::Setup(Config loaded) : config(std::move(loaded)), rules(config.routing), server_tls(config.tls.servers) {
  if (!config.tls.clients.cert_file.empty()) client_tls.emplace(config.tls.clients);
  if (config.protocol != Protocol::postgres) return;
  for (const User& known : config.users)
    scram_secrets.push_back(postgres::ScramSecret::derive(known.name, known.password));
}

const User* Setup::user(std::string_view name) const {
  const auto found = std::ranges::find_if(config.users, [&](const User& known) { return known.name == name; });
  return found == config.users.end() ? nullptr : &*found;
}

const postgres::ScramSecret* Setup::scram_secret(std::string_view name) const {
  const User* const known = user(name);
  return known == nullptr ? nullptr : &scram_secrets[static_cast<std::size_t>(known - config.users.data())];
}

const std::string& Setup::server_password(std::string_view name) const {
  static const std::string none;
  if (const User* const known = user(name)) return known->password;
  return name == config.probe_user.name ? config.probe_user.password : none;
}

}  // namespace tidemark
