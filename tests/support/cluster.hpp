#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "tests/support/connection.hpp"
#include "tests/support/process.hpp"

namespace tidemark::test {

enum class Server : std::uint8_t { source, replica1, replica2 };
inline constexpr std::array all_servers{Server::source, Server::replica1, Server::replica2};
inline constexpr std::array replicas{Server::replica1, Server::replica2};

// With `hold`, Replicas apply each commit but never confirm it, so the Source does not show it until `off`.
enum class Synchronous : std::uint8_t { off, on, hold };

// A Source and two Replicas of the database under test, run by deploy/sandbox/cluster.sh.
class Cluster {
 public:
  Cluster();  // for a test that ruins its servers; the others share cluster()
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // Removed with the cluster, so tests may keep files in it.
  const std::string& folder() const { return folder_; }
  // A value from the folder's `env` file, such as TLS_CA, TLS_CERT, TLS_KEY or BIN.
  const std::string& setting(const std::string& name) const { return settings_.at(name); }
  int port(Server server) const;
  std::string address(Server server) const;
  // A port that nothing listens on, from those reserved for this cluster.
  int spare_port();

  // As `app`, who owns the database and may probe.
  Login login(Server server = Server::source) const;
  Login admin_login(Server server = Server::source) const;
  Connection connect(Server server = Server::source) const { return Connection(login(server)); }
  Connection admin(Server server = Server::source) const { return Connection(admin_login(server)); }

  // A paused Replica receives the log but does not apply it.
  void pause(Server replica);
  void resume(Server replica);
  void pause_replicas();
  void resume_replicas();
  void delay(Server replica, std::chrono::seconds time);
  void synchronous(Synchronous mode);
  void kill(Server server);
  // These three crash the server if it runs, and start it again.
  void restart(Server server);
  void backup(Server server);
  void restore(Server server);

  // A frozen server hangs with its sockets open.
  void freeze(Server server);
  void thaw(Server server);

  // Servers keep their names when roles change. Each of these changes only the server that it is given.
  Server source() const { return source_; }
  void promote(Server replica);
  void demote(Server server);  // starts it if it is down
  void repoint(Server replica, Server upstream);
  void detach(Server replica);

  // Moves the Source's role without losing a commit, and has the others follow.
  void switch_over(Server replica);

  // Until it shows all that the Source has committed by now.
  void wait_caught_up(Server replica) const;
  void wait_caught_up() const;

  // Undoes every fault and change of role, and waits for the Replicas.
  void heal();

 private:
  struct Faults {
    bool down = false;
    bool paused = false;
    bool delayed = false;
    bool frozen = false;
  };

  Faults& faults(Server server) { return faults_.at(static_cast<std::size_t>(server)); }
  void control(const std::string& action, Server server, const Command& more = {}) const;
  void rearrange(const std::string& action, Server server, const Command& more = {});
  void start_again(const std::string& action, Server server);

  std::string folder_;
  std::map<std::string, std::string> settings_;
  std::array<Faults, 3> faults_;
  Synchronous synchronous_ = Synchronous::off;
  Server source_ = Server::source;
  bool rearranged_ = false;
  std::size_t ports_tried_ = 0;
};

// This process's cluster, started at the first call.
Cluster& cluster();

// Heals cluster() when it goes out of scope, also in a failed test. Declare it first, or use it as a fixture.
class HealOnExit {
 public:
  HealOnExit() = default;
  HealOnExit(const HealOnExit&) = delete;
  HealOnExit& operator=(const HealOnExit&) = delete;
  ~HealOnExit();

 private:
  Cluster& cluster_ = cluster();
};

bool is_installed(const std::string& database_name);

}  // namespace tidemark::test
