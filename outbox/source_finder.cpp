#include "outbox/source_finder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/config/url.hpp"
#include "proxy/config/values.hpp"

namespace tidemark::outbox {
namespace {

constexpr auto answer_life = 2s;

}  // namespace

const net::Address& address_of(const Config& config, std::size_t server) {
  return server == 0 ? config.source : config.replicas.at(server - 1);
}

std::unique_ptr<Connection> connect(const Config& config, std::size_t server, const User& user,
                                    const verify::Patience& patience) {
  DatabaseUrl url;
  url.protocol = config.protocol;
  url.user = user.name;
  url.password = user.password;
  url.address = address_of(config, server);
  url.database = config.database;
  url.tls = config.tls.servers;
  return verify::connect(url, patience);
}

SourceFinder::SourceFinder(const Config& config) : config_(config), roles_(servers()) {
  for (Role& role : roles_) role.current_until = Clock::now() + answer_life;
  for (std::size_t server = 0; server < servers(); ++server) {
    watchers_.emplace_back([this, server](const std::stop_token& stop) { watch(stop, server); });
  }
}

// A Source that has stopped answering stays the Source until another server says that it is writable.
std::optional<std::size_t> SourceFinder::source() const {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::vector<std::size_t> current;
  std::vector<std::size_t> silent;
  for (std::size_t server = 0; server < roles_.size(); ++server) {
    const Role& role = roles_[server];
    if (!role.answered && now < role.current_until) return std::nullopt;
    if (role.writable) (now < role.current_until ? current : silent).push_back(server);
  }
  const std::vector<std::size_t>& writable = current.empty() ? silent : current;
  return writable.size() == 1 ? std::optional(writable.front()) : std::nullopt;
}

std::string SourceFinder::describe() const {
  const std::lock_guard lock(mutex_);
  std::string text = "the Source is the one listed server that is writable, but";
  for (std::size_t server = 0; server < roles_.size(); ++server) {
    text += fmt::format("{} {} {}", server == 0 ? "" : ";", address_of(config_, server).text(), roles_[server].text);
  }
  return text;
}

void SourceFinder::watch(const std::stop_token& stop, std::size_t server) {
  std::unique_ptr<Connection> connection;
  do {
    try {
      if (!connection) connection = connect(config_, server, config_.probe_user, impatient);
      const bool writable = is_writable(*connection, server);
      const std::lock_guard lock(mutex_);
      roles_[server] = {writable, true, Clock::now() + answer_life, writable ? "is writable" : "is a Replica"};
    } catch (const verify::DatabaseError& error) {
      connection.reset();
      const std::lock_guard lock(mutex_);
      roles_[server] = {roles_[server].writable, true, {}, fmt::format("failed: {}", config::trim(error.what()))};
    }
  } while (pause(stop, standby_interval));
}

bool SourceFinder::is_writable(Connection& connection, std::size_t server) const {
  if (config_.protocol == Protocol::postgres) return connection.query("SELECT pg_is_in_recovery()") == Row{"f"};
  if (connection.query("SELECT @@global.read_only IN ('0', 'OFF')") != Row{"1"}) return false;
  if (server == 0) return true;
  // Marking events on a Replica that was merely left writable would make it diverge.
  constexpr std::size_t sql_running_column = 11;
  const std::vector<Row> channels = connection.rows("SHOW REPLICA STATUS");
  return std::ranges::none_of(channels, [](const Row& channel) {
    return channel.size() > sql_running_column && channel[sql_running_column] == "Yes";
  });
}

}  // namespace tidemark::outbox
