#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>
#include <vector>

#include "protocol/sql/known_reads.hpp"
#include "proxy/client/profiles.hpp"
#include "proxy/client/redis_floors.hpp"
#include "proxy/client/short_reads.hpp"
#include "proxy/probe/monitor.hpp"
#include "proxy/probe/waiting_room.hpp"
#include "proxy/runtime/registry.hpp"
#include "proxy/runtime/setup.hpp"
#include "proxy/runtime/status.hpp"
#include "proxy/server/interner.hpp"
#include "proxy/server/pool.hpp"
#include "proxy/server/queueing.hpp"
#include "proxy/server/statement_cache.hpp"
#include "routing/names.hpp"

namespace tidemark {

class Catalog;
class Client;

// The little that threads share.
struct Shared {
  explicit Shared(const Config& config);

  Metrics metrics;
  Registry registry;
  std::unique_ptr<routing::Names> names;                  // with sessions.store: memory
  std::atomic<unsigned> clients = 0;                      // that have logged in
  alignas(64) std::atomic<Time> schema_changed = Time{};  // by a statement that passed through
};

// One thread: its loop, and everything that lives on it.
class Worker {
 public:
  Worker(Shared& shared, std::size_t index, std::shared_ptr<const Setup> setup);
  ~Worker();

  // On the worker's own thread, until its loop is stopped.
  void run();

  void serve(net::Accepted socket);
  // Takes a new config or list of servers on. No client is dropped.
  void adopt(std::shared_ptr<const Setup> setup);
  // Closes each client as soon as it is between transactions, and then calls `done`.
  void drain(std::function<void()> done);
  bool draining() const { return draining_; }
  // Brings the gauges up to date that the data path does not keep.
  WorkerStatus status();
  void client_closed(Client& client, bool admitted);
  // Whether there is room for one more client to log in.
  bool admit();
  // Runs `action` on the thread of a client of any worker, if it is still there, and then `done` on this thread.
  void with_client(const Registry::Entry& target, std::function<void(Client&, std::function<void()>)> action,
                   std::function<void()> done);

  const Setup& setup() const { return *setup_; }
  const Config& config() const { return setup_->config; }
  Registry& registry() { return shared_.registry; }
  routing::Names* names() { return shared_.names.get(); }
  RedisFloors* redis() { return redis_.get(); }
  routing::Cluster& cluster() { return monitor.cluster(); }
  Time schema_changed() const { return shared_.schema_changed.load(); }
  void note_schema_change(Time now);
  std::size_t next_turn() { return ++turn_; }

  const net::Address& address(ServerIndex server) const { return setup().servers[server].address; }
  const std::string& server_name(ServerIndex server) const { return setup().servers[server].name; }
  Pool& pool(ServerIndex server) { return *pools_[server]; }
  Link::Pointer make_link(ServerIndex server, const Identity& identity, Link::Observer& observer);
  // For Tidemark's own statements.
  Identity own_identity(const std::string& user, const std::string& database) const;
  std::shared_ptr<Account> account(Identity identity);
  std::shared_ptr<Catalog> catalog(const std::string& user, const std::string& database);

  // Frees it once the current callbacks have returned.
  void retire(std::shared_ptr<void> object);
  // For something that has no other owner, until dismiss().
  void keep(std::shared_ptr<void> object);
  void dismiss(void* object);

  bool ready() const { return ready_; }  // from any thread
  void set_ready() { ready_.store(true, std::memory_order_relaxed); }

 private:
  Duration event_gathering_time();

  Shared& shared_;
  std::shared_ptr<const Setup> setup_;

 public:
  net::Loop loop;
  ThreadMetrics& metrics;
  sql::KnownReads known_reads;
  ShortReads short_reads;
  Queueing queueing;
  StayingReads staying;
  CustomSettings custom_settings;
  Interner<const Settings> settings;
  Interner<const SharedStatement> statements;
  postgres::ScramCache scram_cache;
  std::size_t waiting_reads = 0;
  std::size_t unprobed_reads = 0;  // of everyone, since the Source was last probed
  Time last_write{};               // when a statement that may have committed last ended

 private:
  std::vector<std::shared_ptr<void>> retired_;

 public:
  WaitingRoom room;
  Monitor monitor;
  Profiles profiles;

 private:
  std::vector<std::unique_ptr<Pool>> pools_;
  Interner<Account> accounts_;
  std::unordered_map<std::string, std::shared_ptr<Catalog>> catalogs_;
  std::unique_ptr<RedisFloors> redis_;
  std::unordered_map<void*, std::shared_ptr<void>> kept_;
  std::unordered_map<std::uint32_t, std::shared_ptr<Client>> clients_;
  std::size_t turn_ = 0;
  std::function<void()> drained_;
  bool draining_ = false;
  std::atomic<bool> ready_ = false;
};

}  // namespace tidemark
