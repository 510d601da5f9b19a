// Short reads share Replica connections and run ahead of their probes. Here one of them turns out not to be short.
#include <libpq-fe.h>
#include <mysql.h>

#include <atomic>
#include <future>
#include <thread>

#include "tests/integration/scenario.hpp"
#include "tests/support/forwarder.hpp"

namespace tidemark::test {
namespace {

// The same fingerprint for any time and size.
std::string varying_read(const std::string& seconds, std::size_t size = 0) {
  return fmt::format("SELECT n, {}({}), repeat('x', {}) FROM counter WHERE id = 1", by_dialect("pg_sleep", "SLEEP"),
                     seconds, size);
}

// MySQL's SLEEP answers 1 when it is killed.
bool was_stopped(const Result& result) { return !result.ok() || result.value(1) == "1"; }

void prove_short(Connection& client) {
  for (int round = 0; round < 40; ++round) client.run(varying_read("0"));
}

ProxyOptions one_replica(const std::string& scope) {
  return {.yaml = reads(scope, replicas_only), .replicas = {Server::replica1}};
}

// Made before the statement is sent, since a connection that runs one may not be touched.
class Canceller {
 public:
  Canceller(const Proxy& proxy, Connection& client)
      : other_(proxy.connect()),
        key_(on_postgres() ? PQgetCancel(client.libpq()) : nullptr, PQfreeCancel),
        id_(on_postgres() ? 0 : mysql_thread_id(client.libmariadb())) {}

  void cancel() {
    std::array<char, 256> error{};
    if (key_) {
      REQUIRE(PQcancel(key_.get(), error.data(), error.size()) == 1);
    } else {
      other_.run(fmt::format("KILL QUERY {}", id_));
    }
  }

 private:
  Connection other_;
  std::unique_ptr<PGcancel, void (*)(PGcancel*)> key_;
  unsigned long id_;
};

long sleepers(Connection& replica) {
  return replica.number(by_dialect("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
                                   "SELECT count(*) FROM information_schema.processlist WHERE state = 'User sleep'"));
}

void wait_sleeping(bool sleeping = true) {
  Connection replica = cluster().admin(Server::replica1);
  REQUIRE(eventually([&] { return (sleepers(replica) > 0) == sleeping; }, 20s));
}

}  // namespace

TEST_CASE_FIXTURE(Scenario, "a read that turns slow does not hold up the one that shares its connection") {
  const Proxy proxy(one_replica("connection"));
  Connection slow = proxy.connect();
  Connection quick = proxy.connect();
  // A quick read must find the slow one still on a shared connection, which a busy machine does not always allow.
  wait_until("a read was moved off a shared connection", [&] {
    prove_short(quick);
    const double retries = proxy.metric("tidemark_read_retries_total");
    slow.send(varying_read("1"));
    prove_short(quick);
    const bool overtook = !slow.answered();
    CHECK(slow.await().ok());
    return overtook && proxy.metric("tidemark_read_retries_total") > retries;
  });
  CHECK(quick.route().role == "replica");
}

TEST_CASE_FIXTURE(Scenario, "reads of a millisecond each run side by side") {
  const Proxy proxy(one_replica("connection"));
  const std::string sql = varying_read("0.0009");
  std::vector<Connection> clients;
  clients.reserve(8);
  for (int client = 0; client < 8; ++client) clients.push_back(proxy.connect());
  for (int round = 0; round < 40; ++round) clients[0].run(sql);
  Connection replica = cluster().admin(Server::replica1);
  std::atomic<int> failures = 0;
  std::vector<std::jthread> threads;
  threads.reserve(clients.size());
  for (Connection& client : clients) {
    threads.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && failures == 0) failures += client.query(sql).ok() ? 0 : 1;
    });
  }
  // Many samples, since any slow moment also ends the sharing for a while.
  CHECK(eventually(
      [&] {
        int wide = 0;
        for (int sample = 0; sample < 200; ++sample) wide += sleepers(replica) > 2 ? 1 : 0;
        return wide > 50;
      },
      20s));
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(Scenario, "a pool of two serves many short reads and a transaction among them") {
  ProxyOptions options = one_replica("connection");
  options.yaml += "\npool: {replica_connections: 2}";
  const Proxy proxy(options);
  std::vector<std::future<int>> failures;
  failures.reserve(12);
  for (int client = 0; client < 12; ++client) {
    failures.push_back(std::async(std::launch::async, [connection = proxy.connect()] mutable {
      int count = 0;
      for (int round = 0; round < 300; ++round) count += connection.query(varying_read("0.0002")).ok() ? 0 : 1;
      return count;
    }));
  }
  Connection client = proxy.connect();
  client.run(by_dialect("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "START TRANSACTION READ ONLY"));
  CHECK(read(client).n == 0);
  client.run("COMMIT");
  for (std::future<int>& count : failures) CHECK(count.get() == 0);
  CHECK(proxy.statements({{"role", "replica"}}) > 3000);
}

TEST_CASE_FIXTURE(Scenario, "a client that stops reading does not hold up those that share its connection") {
  const Proxy proxy(one_replica(each_scope()));
  Connection deaf = proxy.connect();
  Connection quick = proxy.connect();
  prove_short(quick);
  const std::string sql = varying_read("0", 32 << 20);
  REQUIRE((on_postgres() ? PQsendQuery(deaf.libpq(), sql.c_str()) == 1
                         : mysql_send_query(deaf.libmariadb(), sql.data(), sql.size()) == 0));
  const auto end = std::chrono::steady_clock::now() + 1s;
  while (std::chrono::steady_clock::now() < end) CHECK(quick.number(varying_read("0")) == 0);
  CHECK(quick.route().role == "replica");
  CHECK(proxy.peak_kib() < 48 << 10);
}

TEST_CASE_FIXTURE(Scenario, "a cancel on a shared connection hits only its owner") {
  const Proxy proxy(one_replica(each_scope()));
  Connection owner = proxy.connect();
  Connection neighbour = proxy.connect();
  Canceller canceller(proxy, owner);
  prove_short(neighbour);
  std::atomic<bool> done = false;
  auto failures = std::async(std::launch::async, [&] {
    long count = 0;
    const auto end = std::chrono::steady_clock::now() + 60s;
    while (!done && std::chrono::steady_clock::now() < end) {
      count += was_stopped(neighbour.query(varying_read("0"))) ? 1 : 0;
    }
    return count;
  });
  int cancelled = 0;
  for (int round = 0; round < 40; ++round) {
    owner.send(varying_read("1"));
    for (int again = 0; again < 200 && !owner.answered(std::chrono::milliseconds(round % 4 + again)); ++again)
      canceller.cancel();
    const Result result = owner.await();
    CHECK_FALSE(result.lost_connection());
    cancelled += was_stopped(result) ? 1 : 0;
  }
  done = true;
  CHECK(failures.get() == 0);
  CHECK(cancelled > 0);
  CHECK(neighbour.route().role == "replica");
}

TEST_CASE_FIXTURE(Scenario, "a read that ran too early, and is cancelled, does not run again") {
  const Proxy proxy(one_replica("everyone"));
  Connection client = proxy.connect();
  Connection other = proxy.connect();
  Canceller canceller(proxy, client);
  prove_short(client);
  source.run(other_write);
  client.send(varying_read("40"));
  wait_sleeping();
  prove_short(other);
  canceller.cancel();
  CHECK(client.answered(20s));
  CHECK_FALSE(client.await().lost_connection());
  wait_sleeping(false);
}

TEST_CASE_FIXTURE(Scenario, "a read that its probe has confirmed is not run again for a later write") {
  const Proxy proxy(one_replica("everyone"));
  Connection client = proxy.connect();
  Connection other = proxy.connect();
  long n = 0;
  // A server's own work can move its position too, which rightly refutes the read.
  wait_until("a read is answered as of its start", [&] {
    prove_short(client);
    client.send(varying_read("1"));
    sleep_for(a_while);
    other.run(read_sql());  // its probe follows the first one's
    source.run(increment);
    return client.await().number() == n++;
  });
}

TEST_CASE_FIXTURE(Scenario, "no read of everyone's is answered while its probe is not") {
  Forwarder link(cluster().port(Server::source));
  ProxyOptions options = one_replica("everyone");
  options.through[Server::source] = link.port();
  const Proxy proxy(options);
  Connection client = proxy.connect();
  prove_short(client);
  link.set(Forwarder::State::black_hole);
  source.run(increment);
  cluster().pause(Server::replica1);
  source.run(increment);
  client.send(varying_read("0"));
  CHECK_FALSE(client.answered(a_while));
  link.set(Forwarder::State::open);
  cluster().resume(Server::replica1);
  CHECK(client.await().number() == 2);
  CHECK(client.route().role == "replica");
}

}  // namespace tidemark::test
