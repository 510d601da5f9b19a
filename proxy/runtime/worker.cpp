#include "proxy/runtime/worker.hpp"

#include <pthread.h>

#include "proxy/catalog/catalog.hpp"
#include "proxy/mysql/client.hpp"
#include "proxy/mysql/link.hpp"
#include "proxy/postgres/client.hpp"
#include "proxy/postgres/link.hpp"

namespace tidemark {
namespace {

constexpr std::size_t max_unused_catalogs = 256;

}  // namespace

Shared::Shared(const Config& config) : metrics(config.threads) {
  if (config.sessions.store == Config::Sessions::Store::memory) {
    names = std::make_unique<routing::Names>(config.sessions.max_names, net::Clock::now());
  }
}

Worker::Worker(Shared& shared, std::size_t index, std::shared_ptr<const Setup> setup)
    : shared_(shared),
      setup_(setup),
      metrics(shared.metrics.thread(index)),
      room(loop, [this] { monitor.consider_soon(); }),
      monitor(*this),
      profiles(*this) {
  adopt(std::move(setup));
  if (config().sessions.store == Config::Sessions::Store::redis)
    redis_ = std::make_unique<RedisFloors>(loop, config().sessions);
}

void Worker::run() {
  // A batch thread does not pre-empt whoever has just woken it, so it finds more to do at each wake-up.
  const sched_param no_priority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
  loop.gather_events([this] { return event_gathering_time(); });
  loop.run();
}

Duration Worker::event_gathering_time() {
  constexpr Duration shortest = std::chrono::microseconds(25);  // the kernel adds 50
  constexpr Duration longest = std::chrono::microseconds(150);
  // The answer to a probe lets many reads go, so it is worth a wake-up of its own.
  if (waiting_reads > 0 || queueing.reads < Queueing::few_reads) return {};
  const Duration time = std::min(queueing.usual(net::Clock::now()) / 4, longest);
  return time < shortest ? Duration{} : time;
}

void Worker::adopt(std::shared_ptr<const Setup> setup) {
  const std::shared_ptr<const Setup> old = std::exchange(setup_, std::move(setup));
  // Callers up the stack may still point into it.
  retire(std::const_pointer_cast<Setup>(old));
  cluster().set_max_lag(config().reads.policy.max_lag);
  for (ServerIndex server = 0; server < setup_->servers.size(); ++server) {
    const bool is_new = server == pools_.size();
    if (is_new) pools_.push_back(std::make_unique<Pool>(*this, server));
    monitor.list(server);
    if (is_new) continue;
    const bool moved = old->servers[server].address != address(server);
    if (moved) metrics.forget_server(server);
    if (moved || old->servers[server].in_use != setup_->servers[server].in_use) monitor.reconnect(server);
  }
  room.wake();
}

void Worker::drain(std::function<void()> done) {
  drained_ = std::move(done);
  draining_ = true;
  if (clients_.empty()) return std::exchange(drained_, nullptr)();
  std::vector<std::shared_ptr<Client>> clients;
  clients.reserve(clients_.size());
  for (const auto& [id, client] : clients_) clients.push_back(client);
  for (const auto& client : clients) client->leave_if_idle();
}

WorkerStatus Worker::status() {
  WorkerStatus status{.clients = clients_.size(), .servers = {}, .staying = staying.all()};
  metrics.waiting_reads(waiting_reads);
  for (ServerIndex server = 0; server < pools_.size(); ++server) {
    const Pool::Usage usage = pool(server).usage();
    metrics.pool_state(server, usage.idle, usage.busy, usage.held);
    if (!setup().servers[server].in_use) continue;
    const char* const role = cluster().run(server) == routing::no_run ? "down"
                             : cluster().source() == server           ? "source"
                             : cluster().is_writable(server)          ? "writable"
                                                                      : "replica";
    status.servers.push_back(
        {server_name(server), role, cluster().serves(server), cluster().lag(server), monitor.trouble(server), usage});
  }
  return status;
}

Worker::~Worker() {
  drained_ = nullptr;
  while (!clients_.empty()) clients_.begin()->second->close();
  catalogs_.clear();
  kept_.clear();
  for (const auto& pool : pools_) pool->close_all();
  while (!retired_.empty()) std::exchange(retired_, {}).clear();
}

void Worker::serve(net::Accepted socket) {
  // As many again may be logging in.
  if (clients_.size() >= std::size_t{2} * config().limits.clients + 64) return metrics.login_failed();
  const std::shared_ptr<Client> client = config().protocol == Protocol::postgres
                                             ? std::shared_ptr<Client>(std::make_shared<postgres::Client>(*this))
                                             : std::make_shared<mysql::Client>(*this);
  clients_.emplace(client->id(), client);
  client->start(std::move(socket));
}

bool Worker::admit() {
  if (shared_.clients.fetch_add(1) < config().limits.clients) return true;
  --shared_.clients;
  return false;
}

void Worker::client_closed(Client& client, bool admitted) {
  if (admitted) --shared_.clients;
  registry().remove(client.id());
  retire(std::move(clients_.extract(client.id()).mapped()));
  if (drained_ && clients_.empty()) std::exchange(drained_, nullptr)();
}

void Worker::with_client(const Registry::Entry& target, std::function<void(Client&, std::function<void()>)> action,
                         std::function<void()> done) {
  target.worker->loop.post(
      [this, &other = *target.worker, id = target.id, action = std::move(action), done = std::move(done)] {
        const auto come_back = [this, done] { loop.post(done); };
        const auto found = other.clients_.find(id);
        if (found == other.clients_.end()) return come_back();
        action(*found->second, come_back);
      });
}

void Worker::note_schema_change(Time now) {
  Time known = schema_changed();
  while (known < now && !shared_.schema_changed.compare_exchange_weak(known, now)) {
  }
}

Link::Pointer Worker::make_link(ServerIndex server, const Identity& identity, Link::Observer& observer) {
  if (config().protocol == Protocol::postgres)
    return Link::Pointer(new postgres::Link(*this, server, observer, identity));
  return Link::Pointer(new mysql::Link(*this, server, observer, identity));
}

Identity Worker::own_identity(const std::string& user, const std::string& database) const {
  if (config().protocol == Protocol::mysql) {
    return {.user = user,
            .database = database,
            .capabilities = mysql::capability::multi_statements | mysql::capability::multi_results};
  }
  return {user,
          database,
          {{"application_name", "tidemark"},
           {"client_encoding", "UTF8"},
           {"search_path", "pg_catalog"},
           {"standard_conforming_strings", "on"},
           {"default_transaction_isolation", "read committed"},
           {"default_transaction_read_only", "off"},
           {"statement_timeout", "0"},
           {"lock_timeout", "1s"},
           {"jit", "off"}}};
}

std::shared_ptr<Account> Worker::account(Identity identity) {
  return accounts_.get(identity.key(), [&] { return std::make_shared<Account>(Account{std::move(identity)}); });
}

std::shared_ptr<Catalog> Worker::catalog(const std::string& user, const std::string& database) {
  if (catalogs_.size() > clients_.size() + max_unused_catalogs) {
    std::erase_if(catalogs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  std::shared_ptr<Catalog>& catalog = catalogs_[user + '\0' + database];
  if (!catalog) catalog = std::make_shared<Catalog>(*this, user, database);
  return catalog;
}

void Worker::retire(std::shared_ptr<void> object) {
  if (retired_.empty()) loop.defer([this] { std::exchange(retired_, {}).clear(); });
  retired_.push_back(std::move(object));
}

void Worker::keep(std::shared_ptr<void> object) {
  void* const address = object.get();
  kept_.emplace(address, std::move(object));
}

void Worker::dismiss(void* object) {
  if (auto node = kept_.extract(object)) retire(std::move(node.mapped()));
}

}  // namespace tidemark
