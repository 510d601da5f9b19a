#include "tests/support/cluster.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <unistd.h>

#include <iterator>
#include <sstream>
#include <stdexcept>

#include "tests/support/http.hpp"

namespace tidemark::test {
namespace {

constexpr std::array server_names{"source", "replica1", "replica2"};
constexpr std::array synchronous_names{"off", "on", "hold"};

std::string script() { return source_path("deploy/sandbox/cluster.sh"); }

// A statement that answers 1 on a Replica that shows all that `source` has committed.
std::string caught_up_test(Connection source) {
  switch (database()) {
    case Database::mysql:
      return fmt::format("SELECT GTID_SUBSET('{}', @@gtid_executed)", source.value("SELECT @@gtid_executed"));
    case Database::mariadb:
      return fmt::format("SELECT MASTER_GTID_WAIT('{}', 0) = 0", source.value("SELECT @@gtid_binlog_pos"));
    case Database::postgres:
      // This commit flushes the asynchronous ones before it.
      source.run("SET synchronous_commit = local; SELECT pg_logical_emit_message(true, 'test', '')");
      return fmt::format("SELECT (pg_last_wal_replay_lsn() >= '{}')::int",
                         source.value("SELECT pg_current_wal_flush_lsn()"));
  }
  throw std::logic_error("unknown database");
}

}  // namespace

Cluster::Cluster() {
  database();  // says what to do if none is chosen
  folder_ = output_of({script(), "start", environment("TIDEMARK_TEST_DATABASE"), std::to_string(getpid())});
  folder_.pop_back();
  std::istringstream lines(read_file(folder_ + "/env"));
  for (std::string name, value; std::getline(lines, name, '=') && std::getline(lines, value);) {
    std::erase(value, '"');
    settings_[name] = value;
  }
}

Cluster::~Cluster() { run({script(), "stop", folder_}); }

int Cluster::port(Server server) const { return std::stoi(setting("SOURCE_PORT")) + static_cast<int>(server); }

std::string Cluster::address(Server server) const { return fmt::format("127.0.0.1:{}", port(server)); }

int Cluster::spare_port() {
  std::istringstream words(setting("SPARE_PORTS"));
  const std::vector<int> ports(std::istream_iterator<int>(words), {});
  for (std::size_t tries = 0; tries < ports.size(); ++tries) {
    const int candidate = ports[ports_tried_++ % ports.size()];
    if (!is_listening(candidate)) return candidate;
  }
  throw std::runtime_error("all the cluster's spare ports are in use");
}

Login Cluster::login(Server server) const {
  return {port(server), setting("DB_USER"), setting("DB_PASSWORD"), setting("DB_NAME")};
}

Login Cluster::admin_login(Server server) const {
  return {port(server), setting("ADMIN_USER"), setting("ADMIN_PASSWORD"), setting("DB_NAME")};
}

void Cluster::control(const std::string& action, Server server, const Command& more) const {
  Command command{script(), action, folder_, server_names.at(static_cast<std::size_t>(server))};
  command.insert(command.end(), more.begin(), more.end());
  output_of(command);
}

void Cluster::pause(Server replica) {
  faults(replica).paused = true;
  control("pause", replica);
}

void Cluster::resume(Server replica) {
  control("resume", replica);
  faults(replica).paused = false;
}

void Cluster::pause_replicas() {
  for (const Server replica : replicas) pause(replica);
}

void Cluster::resume_replicas() {
  for (const Server replica : replicas) resume(replica);
}

void Cluster::delay(Server replica, std::chrono::seconds time) {
  faults(replica).delayed = time != 0s;
  control("delay", replica, {std::to_string(time.count())});
}

void Cluster::synchronous(Synchronous mode) {
  synchronous_ = mode;
  output_of({script(), "synchronous", folder_, synchronous_names.at(static_cast<std::size_t>(mode))});
}

void Cluster::kill(Server server) {
  faults(server).down = true;
  control("kill", server);
}

void Cluster::start_again(const std::string& action, Server server) {
  faults(server).down = true;
  control(action, server);
  faults(server).down = faults(server).paused = false;
}

void Cluster::restart(Server server) { start_again("restart", server); }

void Cluster::backup(Server server) { start_again("backup", server); }

void Cluster::restore(Server server) {
  faults(server).delayed = true;  // it may have been when the backup was made
  start_again("restore", server);
}

void Cluster::freeze(Server server) {
  faults(server).frozen = true;
  control("freeze", server);
}

void Cluster::thaw(Server server) {
  control("thaw", server);
  faults(server).frozen = false;
}

void Cluster::rearrange(const std::string& action, Server server, const Command& more) {
  rearranged_ = true;
  control(action, server, more);
}

void Cluster::promote(Server replica) {
  rearrange("promote", replica);
  source_ = replica;
}

void Cluster::demote(Server server) {
  rearrange("demote", server);
  faults(server).down = false;
}

void Cluster::repoint(Server replica, Server upstream) {
  rearrange("repoint", replica, {server_names.at(static_cast<std::size_t>(upstream))});
}

void Cluster::detach(Server replica) { rearrange("detach", replica); }

void Cluster::switch_over(Server replica) {
  // PostgreSQL ships the rest of its log as it shuts down, to Replicas that are connected. The others ship it later.
  if (on_postgres()) wait_caught_up();
  demote(source_);
  if (!on_postgres()) wait_caught_up();
  promote(replica);
  for (const Server server : all_servers) {
    if (server != replica) repoint(server, replica);
  }
}

void Cluster::wait_caught_up(Server replica) const {
  const std::string test = caught_up_test(admin(source_));
  Connection connection = admin(replica);
  wait_until("a Replica has caught up", [&] { return connection.value(test) == "1"; });
}

void Cluster::wait_caught_up() const {
  for (const Server server : all_servers) {
    if (server != source_) wait_caught_up(server);
  }
}

void Cluster::heal() {
  for (const Server server : all_servers) {
    if (faults(server).frozen) thaw(server);
  }
  if (rearranged_) {
    output_of({script(), "rebuild", folder_});
    faults_ = {};
    source_ = Server::source;
    rearranged_ = false;
  }
  if (faults(Server::source).down) restart(Server::source);
  for (const Server replica : replicas) {
    if (faults(replica).down) restart(replica);
    if (faults(replica).delayed) delay(replica, 0s);
    if (faults(replica).paused) resume(replica);
  }
  if (synchronous_ != Synchronous::off) synchronous(Synchronous::off);
  wait_caught_up();
}

Cluster& cluster() {
  static Cluster shared;
  return shared;
}

HealOnExit::~HealOnExit() {
  try {
    cluster_.heal();
  } catch (const std::exception& error) {
    FAIL_CHECK("cannot heal the cluster: " << std::string(error.what()));
  }
}

bool is_installed(const std::string& database_name) {
  return run({"bash", "-c", R"(source "$0" && server_bin "$1")", source_path("deploy/sandbox/binaries.sh"),
              database_name})
             .code == 0;
}

}  // namespace tidemark::test
