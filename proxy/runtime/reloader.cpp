#include "proxy/runtime/reloader.hpp"

#include <fstream>
#include <sstream>

#include "proxy/net/endpoint.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/observe/metrics.hpp"

namespace tidemark {
namespace {

std::vector<net::Address> addresses_of(const net::Resolution& resolution) {
  std::vector<net::Address> addresses;
  addresses.reserve(resolution.endpoints.size());
  for (const net::Endpoint& endpoint : resolution.endpoints) addresses.push_back(endpoint.ip_address());
  return addresses;
}

// What is built once, at the start.
void keep_fixed_parts(const Config& running, Config& loaded) {
  if (loaded.protocol != running.protocol)
    throw std::runtime_error("`source` is another kind of database, which needs a restart");
  const auto keep = [](const auto& kept, auto& wanted, std::string_view key) {
    if (wanted != kept) log::warning("the change to `{}` takes effect at the next start", key);
    wanted = kept;
  };
  keep(running.listen, loaded.listen, "listen");
  keep(running.http, loaded.http, "http");
  keep(running.threads, loaded.threads, "threads");
  keep(running.pool.lend_source, loaded.pool.lend_source, "pool.mode");
  keep(running.sessions.store, loaded.sessions.store, "sessions.store");
  keep(running.sessions.redis.address, loaded.sessions.redis.address, "sessions.store");
  keep(running.sessions.max_names, loaded.sessions.max_names, "sessions.max_names");
  keep(running.sessions.ttl, loaded.sessions.ttl, "sessions.ttl");
}

}  // namespace

Reloader::Reloader(net::Loop& loop, Config config, Load load, Metrics& metrics, Publish publish)
    : loop_(loop), load_(std::move(load)), metrics_(metrics), timer_(loop, [this] { look_around(); }) {
  for (const net::Address& replica : config.replicas) {
    if (!replica.is_literal()) servers_.resolved(replica, addresses_of(net::resolve_blocking(loop, replica)));
  }
  install(Setup(std::move(config)));
  secrets_ = secrets_fingerprint();
  publish_ = std::move(publish);
  timer_.set(net::Clock::now() + interval);
}

void Reloader::install(Setup setup) {
  servers_.update(setup.config, net::Clock::now());
  setup.servers = servers_.slots();
  setup.configured_source = servers_.configured_source();
  std::vector<std::string> names;
  names.reserve(setup.servers.size());
  for (const ServerSlot& slot : setup.servers) names.push_back(slot.in_use ? slot.name : "");
  metrics_.name_servers(std::move(names));
  setup_ = std::make_shared<const Setup>(std::move(setup));
  if (publish_) publish_(setup_);
}

void Reloader::reload() {
  // Before the files are read, so that a change meanwhile is noticed next time.
  secrets_ = secrets_fingerprint();
  try {
    Config loaded = load_();
    keep_fixed_parts(setup_->config, loaded);
    const bool other_secrets = loaded.secret_files != setup_->config.secret_files;
    install(Setup(std::move(loaded)));
    if (other_secrets) secrets_ = secrets_fingerprint();
    metrics_.reloaded(true);
    log::info("the configuration was reloaded");
  } catch (const std::exception& error) {
    metrics_.reloaded(false);
    log::error("the configuration was not reloaded, and the old one stays: {}", error.what());
  }
}

std::size_t Reloader::secrets_fingerprint() const {
  std::ostringstream contents;
  for (const std::string& file : setup_->config.secret_files) {
    contents << std::ifstream(file).rdbuf();
    contents.clear();
    contents << '\0';
  }
  return std::hash<std::string>()(contents.str());
}

void Reloader::look_around() {
  timer_.set(net::Clock::now() + interval);
  if (secrets_fingerprint() != secrets_) reload();
  if (servers_.update(setup_->config, net::Clock::now())) install(*setup_);
  if (lookups_owed_ > 0) return;
  for (const net::Address& replica : setup_->config.replicas) {
    if (replica.is_literal()) continue;
    ++lookups_owed_;
    net::resolve(loop_, replica, [this, replica](const net::Resolution& resolution) {
      --lookups_owed_;
      servers_.resolved(replica, addresses_of(resolution));
      if (servers_.update(setup_->config, net::Clock::now())) install(*setup_);
    });
  }
}

}  // namespace tidemark
