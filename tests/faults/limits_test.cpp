// Each limit's refusal, and clients that are broken, slow or extreme beside a good one.
#include <libpq-fe.h>
#include <mysql.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <list>

#include "tests/faults/stopwatch.hpp"
#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

constexpr long memory_cap_kib = 256 << 10;

// A client that sends these bytes, and then nothing.
class RawClient {
 public:
  explicit RawClient(const Proxy& proxy, std::string_view bytes = "") : socket_(connect_to(proxy.port())) {
    if (socket_ < 0) throw std::runtime_error("cannot connect to the proxy");
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  // All that the proxy sent before it closed the connection.
  std::string last_words() const {
    std::string words;
    std::array<char, 1024> buffer{};
    ssize_t size = 0;
    while ((size = recv(socket_, buffer.data(), buffer.size(), 0)) > 0) words.append(buffer.data(), std::size_t(size));
    if (size < 0 && errno == EAGAIN) throw std::runtime_error("the proxy did not close the connection");
    return words;
  }

 private:
  int socket_;
};

// The header of a first login packet with `size` bytes.
std::string login_header(unsigned size) {
  const auto byte = [&](int index) { return static_cast<char>(size >> 8 * index); };
  return on_postgres() ? std::string{byte(3), byte(2), byte(1), byte(0)} : std::string{byte(0), byte(1), byte(2), 1};
}

// An allocation past the cap fails, which ends the proxy.
void cap_memory(const Proxy& proxy) {
  constexpr rlimit cap{memory_cap_kib << 10, memory_cap_kib << 10};
  REQUIRE(prlimit(proxy.pid(), RLIMIT_DATA, &cap, nullptr) == 0);
}

void check_unharmed(Connection& client) {
  const long before = read(client).n;
  client.run(increment);
  reach_replica(client, before + 1);
}

void check_refused(const Result& result, const std::string& limit) {
  INFO(result);
  REQUIRE(result.error);
  CHECK(contains(result.error->message, limit));
}

// Asks for `rows` rows of a mebibyte, and reads the first.
class SlowReader {
 public:
  SlowReader(const Proxy& proxy, int rows) : client_(proxy.connect()) {
    const std::string sql = fmt::format("SELECT repeat('x', 1048576), {} FROM many LIMIT {}", port_expression(), rows);
    if (on_postgres()) {
      PQsendQuery(client_.libpq(), sql.c_str());
      PQsetSingleRowMode(client_.libpq());
    } else {
      REQUIRE(mysql_query(client_.libmariadb(), sql.c_str()) == 0);
      rows_ = mysql_use_result(client_.libmariadb());
    }
    REQUIRE(next_row());
  }
  SlowReader(const SlowReader&) = delete;
  SlowReader& operator=(const SlowReader&) = delete;
  ~SlowReader() { mysql_free_result(rows_); }

  bool on_replica() const { return port_ != cluster().port(Server::source); }

  // Returns the size of the whole result.
  long finish() {
    while (next_row()) continue;
    return bytes_;
  }

 private:
  bool next_row() {
    if (!on_postgres()) {
      MYSQL_ROW row = mysql_fetch_row(rows_);
      if (row != nullptr) count(static_cast<long>(mysql_fetch_lengths(rows_)[0]), row[1]);
      return row != nullptr;
    }
    const std::unique_ptr<PGresult, void (*)(PGresult*)> row(PQgetResult(client_.libpq()), PQclear);
    if (PQresultStatus(row.get()) != PGRES_SINGLE_TUPLE) return false;
    count(PQgetlength(row.get(), 0, 0), PQgetvalue(row.get(), 0, 1));
    return true;
  }

  void count(long bytes, const char* port) {
    bytes_ += bytes;
    port_ = std::stoi(port);
  }

  Connection client_;
  MYSQL_RES* rows_ = nullptr;
  long bytes_ = 0;
  int port_ = 0;
};

struct ManyRows : Scenario {
  ManyRows() {
    source.run("DROP TABLE IF EXISTS many");
    source.run("CREATE TABLE many (n int)");
    source.run("INSERT INTO many VALUES (1)");
    for (int doubling = 0; doubling < 10; ++doubling) source.run("INSERT INTO many SELECT n FROM many");
  }
};

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace

TEST_CASE_FIXTURE(Scenario, "limits.clients: one more is refused, until another leaves") {
  const Proxy proxy("limits: {clients: 2}");
  Connection good = proxy.connect();
  {
    const Connection second = proxy.connect();
    const std::optional<Error> refusal = Connection::refusal(proxy.login());
    REQUIRE(refusal);
    CHECK(contains(refusal->message, "limits.clients"));
    check_unharmed(good);
  }
  wait_until("there is room again", [&] { return !Connection::refusal(proxy.login()); });
}

TEST_CASE_FIXTURE(Scenario, "limits.login_time: a silent client is told, and closed") {
  const Proxy proxy("limits: {login_time: 1s}");
  CHECK(contains(RawClient(proxy).last_words(), "limits.login_time"));
}

TEST_CASE_FIXTURE(Scenario, "a login packet that is too large is refused at its header") {
  const Proxy proxy("limits: {login_time: 50s}");
  const Stopwatch since_header;
  CHECK(contains(RawClient(proxy, login_header(1 << 20)).last_words(), by_dialect("invalid length", "too large")));
  since_header.report("a large login packet was refused");
}

TEST_CASE_FIXTURE(Scenario, "limits.statement_size: a larger statement is refused") {
  const Proxy proxy("limits: {statement_size: 64KiB}");
  Connection client = proxy.connect();
  CHECK(client.number(fmt::format("SELECT length('{}')", std::string(60'000, 'x'))) == 60'000);
  check_refused(client.query(fmt::format("SELECT '{}'", std::string(70'000, 'x'))), "limits.statement_size");
}

TEST_CASE_FIXTURE(Scenario, "limits.prepared_statements: one more is refused, and the others still work") {
  const Proxy proxy("limits: {prepared_statements: 3}");
  Connection client = proxy.connect();
  const auto sql = [](int n) { return fmt::format("SELECT n + {} FROM counter WHERE id = 1", n); };
  for (int n = 0; n < 3; ++n) CHECK(client.execute(sql(n)).number() == n);
  check_refused(client.execute(sql(3)), "limits.prepared_statements");
  CHECK(client.execute(sql(2)).number() == 2);
}

TEST_CASE_FIXTURE(Scenario, "limits.waiting_reads: further reads are refused at once, and writes go on") {
  const Proxy proxy(reads("everyone", replicas_only) + "limits: {waiting_reads: 2}");
  std::array clients{proxy.connect(), proxy.connect(), proxy.connect()};
  reach_replica(clients[0], 0);
  cluster().pause_replicas();
  source.run(increment);
  for (Connection& client : clients) client.send(read_sql());
  const auto answered = [](Connection& client) { return client.answered(); };
  REQUIRE(eventually([&] { return std::ranges::any_of(clients, answered); }, 15s));
  Connection& refused = *std::ranges::find_if(clients, answered);
  check_refused(refused.await(), "limits.waiting_reads");
  CHECK(refused.query(other_write).affected == 1);
  cluster().resume_replicas();
  for (Connection& client : clients) {
    if (&client != &refused) CHECK(client.await().number() == 1);
  }
}

TEST_CASE_FIXTURE(ManyRows, "pool.replica_connections: slow and silent clients cannot starve the pool") {
  const Proxy proxy({.yaml = reads("everyone", "wait: 30s, deadline: 40s") + "pool: {replica_connections: 2}",
                     .replicas = {Server::replica1}});
  Connection good = proxy.connect();
  reach_replica(good, 0);
  std::list<SlowReader> slow;
  std::vector<Connection> silent;
  SUBCASE("they do not read their results") {
    while (slow.size() < 4) slow.emplace_back(proxy, 48);
    CHECK(slow.front().on_replica());
  }
  SUBCASE("they leave transactions open") {
    while (silent.size() < 4) {
      Connection& client = silent.emplace_back(proxy.connect());
      client.run(by_dialect("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "START TRANSACTION READ ONLY"));
      CHECK(read(client).n == 0);
    }
    CHECK(read(silent.front()).on_replica());
  }
  for (int round = 0; round < 3; ++round) CHECK(read(good).on_replica());
  for (SlowReader& reader : slow) CHECK(reader.finish() == 48 << 20);
}

TEST_CASE_FIXTURE(Scenario, "pool.replica_connections: a read that finds the pool busy runs elsewhere") {
  const Proxy proxy({.yaml = reads("everyone", "wait: 30s, deadline: 40s") + "pool: {replica_connections: 1}",
                     .replicas = {Server::replica1}});
  Connection stuck = proxy.connect();
  Connection good = proxy.connect();
  source.run("DROP TABLE IF EXISTS gate");
  source.run("CREATE TABLE gate (n int)");
  cluster().wait_caught_up();
  reach_replica(good, 0);
  Connection keeper = cluster().admin(Server::replica1);
  if (on_postgres()) {
    source.run("BEGIN; LOCK TABLE gate");  // a standby replays this lock
    cluster().wait_caught_up();
  } else {
    if (database() == Database::mysql) keeper.run("SET GLOBAL super_read_only = OFF");
    keeper.run("LOCK TABLES gate WRITE");
  }
  stuck.send("SELECT count(*) FROM gate");
  wait_until("the pool's connection is taken", [&] { return !read(good).on_replica(); });
  CHECK_FALSE(stuck.answered());
  on_postgres() ? source.run("COMMIT") : keeper.run("UNLOCK TABLES");
  if (database() == Database::mysql) keeper.run("SET GLOBAL super_read_only = ON");
  CHECK(stuck.await().number() == 0);
  reach_replica(good, 0);
}

TEST_CASE_FIXTURE(Scenario, "5,000 broken or silent logins leave a good client unharmed") {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
  const unsigned largest = on_postgres() ? 10'000 : 72 << 10;
  const std::array<std::string, 6> openings{"",
                                            login_header(100).substr(0, 2),
                                            "GET / HTTP/1.1\r\n\r\n",
                                            login_header(40) + std::string(40, '\xff'),
                                            login_header(0xffffff),
                                            login_header(largest) + std::string(largest - 10, 'x')};
  const Proxy proxy("limits: {login_time: 3s}");
  cap_memory(proxy);
  Connection good = proxy.connect();
  std::list<RawClient> broken;
  while (broken.size() < 5000) {
    broken.emplace_back(proxy, openings.at(broken.size() % openings.size()));
    if (broken.size() % 1000 == 0) check_unharmed(good);
  }
  Connection late = proxy.connect();
  check_unharmed(late);
  for (const RawClient& client : broken) client.last_words();
  wait_until("only the good clients are left", [&] { return proxy.metric("tidemark_client_connections") == 2; });
  MESSAGE("peak KiB: ", proxy.peak_kib());
  CHECK(proxy.peak_kib() < memory_cap_kib);
}

TEST_CASE_FIXTURE(ManyRows, "a gibibyte for a slow reader leaves a good client unharmed") {
  const Proxy proxy(reads("everyone", replicas_only));
  cap_memory(proxy);
  Connection good = proxy.connect();
  SlowReader reader(proxy, 1024);
  CHECK(reader.on_replica());
  for (int round = 0; round < 5; ++round) {
    sleep_for(a_while);
    check_unharmed(good);
  }
  CHECK(reader.finish() == 1 << 30);
  MESSAGE("peak KiB: ", proxy.peak_kib());
  CHECK(proxy.peak_kib() < memory_cap_kib / 2);
}

TEST_CASE_FIXTURE(Scenario, "very large and very deep statements get the Source's answer, beside a good client") {
  constexpr std::size_t depth = 10'240;  // ten times what the classifier follows
  const std::map<std::string, std::string> statements{
      {"a long literal", fmt::format("SELECT length('{}') AS n FROM counter", std::string(10 << 20, 'x'))},
      {"a long list", "SELECT count(*) FROM counter WHERE id IN (" + repeated("7, ", 200'000) + "1)"},
      {"deep brackets", "SELECT " + repeated("(", depth) + "n" + repeated(")", depth) + " AS n FROM counter"},
      {"brackets that never close", "SELECT " + repeated("(", 100 * depth)},
      {"deep comments", "SELECT n FROM counter " + repeated("/* ", depth) + repeated("*/ ", depth)},
      {"many statements", repeated("SELECT n FROM counter WHERE id = 2;", 2000)}};
  const Proxy proxy;
  cap_memory(proxy);
  Connection good = proxy.connect();
  Connection extreme = proxy.connect();
  for (const auto& statement : statements) {
    INFO(statement.first);
    const Result expected = source.query(statement.second);
    extreme.send(statement.second);
    check_unharmed(good);
    const Result result = extreme.await();
    CHECK(result.error == expected.error);
    CHECK(result.rows.size() == expected.rows.size());
  }
  extreme.query(statements.at("deep brackets"));
  CHECK(extreme.route().reason == "too_complex");
  MESSAGE("peak KiB: ", proxy.peak_kib());
  CHECK(proxy.peak_kib() < memory_cap_kib);
}

TEST_CASE_FIXTURE(Scenario, "running out of file descriptors is survived") {
  const Proxy proxy("limits: {login_time: 50s}");
  Connection good = proxy.connect();
  Connection without_source_connection = proxy.connect();
  check_unharmed(good);
  const rlimit few{64, 64};
  REQUIRE(prlimit(proxy.pid(), RLIMIT_NOFILE, &few, nullptr) == 0);
  {
    std::list<RawClient> crowd;
    while (crowd.size() < 200) crowd.emplace_back(proxy);
    wait_until("the last descriptor is taken", [&] {
      return std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", proxy.pid())), {}) >= 63;
    });
    check_unharmed(good);
    // It may be refused, but it is answered.
    const Stopwatch since_write;
    without_source_connection.query(other_write);
    since_write.report("a write that needed a descriptor was answered");
  }
  wait_until("a new client gets in", [&] { return !Connection::refusal(proxy.login()); });
  wait_until("writes get a connection", [&] { return without_source_connection.query(other_write).ok(); });
  check_unharmed(without_source_connection);
  CHECK(contains(proxy.log(), "open files"));
}

}  // namespace tidemark::test
