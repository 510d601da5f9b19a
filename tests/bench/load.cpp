// Load that sysbench and pgbench cannot make. Prints one line of JSON a second, and stops at the first error.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include "proxy/config/url.hpp"
#include "proxy/verify/connection.hpp"

namespace {

using namespace std::chrono_literals;
using tidemark::DatabaseUrl;
using tidemark::verify::connect;
using tidemark::verify::Connection;
using tidemark::verify::Row;
using Clock = std::chrono::steady_clock;

constexpr unsigned table_rows = 100'000;  // as in cluster.py
constexpr unsigned names = 1000;
constexpr unsigned distinct_statements = 10'000;
constexpr std::size_t big_statement_size = 1'000'000;

struct Dialect {
  const char* parameter;
  const char* sleep;
  const char* position;  // asked of the Source
  const char* shows;     // asked of a Replica; 1 once it shows the position
};

const std::map<std::string, Dialect> dialects{
    {"postgres",
     {"$1", "pg_sleep", "SELECT pg_current_wal_flush_lsn()", "SELECT (pg_last_wal_replay_lsn() >= '{}')::integer"}},
    {"mysql", {"?", "sleep", "SELECT @@global.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET('{}', 10) = 0"}},
    {"mariadb", {"?", "sleep", "SELECT @@global.gtid_binlog_pos", "SELECT MASTER_GTID_WAIT('{}', 10) = 0"}}};

struct Plan {
  Dialect dialect;
  bool prepared;
  unsigned clients;
  DatabaseUrl url;
  std::optional<DatabaseUrl> replica;  // if given, the client splits by hand
};

// A statement with one number in it, between `head` and `tail`.
struct Statement {
  std::string head;
  std::string tail{};
};

const Statement point_select{"SELECT c FROM sbtest1 WHERE id = "};
const Statement increment{"UPDATE sbtest1 SET k = k + 1 WHERE id = "};

Statement orm_select() {
  std::string columns = "sbtest1.id AS sbtest1_id";
  for (int column = 0; column < 60; ++column) columns += fmt::format(", sbtest1.k AS sbtest1_attribute_{}", column);
  return {
      fmt::format("/* app/views/orders.py:142 */ SELECT {} FROM sbtest1 WHERE sbtest1.k IS NOT NULL AND sbtest1.id = ",
                  columns),
      " ORDER BY sbtest1.id ASC LIMIT 1 /*action='show',controller='orders',framework='django%3A4.2',"
      "route='%2Forders%2F%3Cint%3Aid%3E'*/"};
}

// Each workload is a method that does one operation.
class Client {
 public:
  Client(const Plan& plan, unsigned number)
      : plan_(plan),
        number_(number),
        random_(number),
        connection_(connect(plan.url)),
        replica_(plan.replica ? connect(*plan.replica) : nullptr) {}

  // Where the operation's time counts from; empty if it does not count.
  std::optional<Clock::time_point> timed_from;

  void point() { run(point_select); }
  void named() { read_as(draw(names)); }

  void new_name() {
    static std::atomic<std::uint64_t> next = 0;
    read_as(next++);
  }

  void slow() {
    if (draw(100) > 0) return point();
    timed_from.reset();
    run({fmt::format("SELECT {}(0.05) FROM sbtest1 WHERE id = ", plan_.dialect.sleep)});
  }

  // Sleeping stands in for work on a Replica that has a core for each client. pg_sleep(0.001) takes 2 ms.
  void millisecond() { run({fmt::format("SELECT {}(0.0009) FROM sbtest1 WHERE id = ", plan_.dialect.sleep)}); }

  void turns_slow() {
    const bool slow = draw(100) == 0;
    if (slow) timed_from.reset();
    run({fmt::format("SELECT {}({}) FROM sbtest1 WHERE id = ", plan_.dialect.sleep, slow ? "0.05" : "0")});
  }

  void mixed() {
    if (draw(10) == 0) {
      run(increment);
    } else if (replica_) {
      const std::string shows =
          fmt::format(fmt::runtime(plan_.dialect.shows), connection_->query(plan_.dialect.position).at(0));
      while (replica_->query(shows).at(0) != "1") std::this_thread::sleep_for(100us);
      run(point_select, any_row(), *replica_);
    } else {
      point();
    }
  }

  void mixed_stale() {
    static const Statement stale{point_select.head, " /*tidemark_read='stale'*/"};
    run(draw(10) == 0 ? increment : stale);
  }

  void after_write() {
    const unsigned row = number_ + 1;
    const auto counter = [&](Connection& connection) {
      return std::stol(run({"SELECT k FROM sbtest1 WHERE id = "}, row, connection).at(0));
    };
    if (!written_) written_ = counter(*connection_);
    run(increment, row, *connection_);
    ++*written_;
    timed_from = Clock::now();
    while (counter(replica_ ? *replica_ : *connection_) < *written_) {
      if (!replica_) throw std::runtime_error("a read missed the write before it");
    }
  }

  void write() {
    connection_->query("BEGIN");
    run(increment);
    connection_->query("COMMIT");
  }

  void rows() { run({"SELECT id, k, c FROM sbtest1 WHERE id > "}, 0, *connection_); }

  void big() {
    static const std::string text(big_statement_size, 'x');
    static const Statement statement{fmt::format("SELECT length('{}') FROM sbtest1 WHERE id = ", text)};
    run(statement, any_row(), *connection_, Connection::Reuse::once);
  }

  void reconnect() {
    connection_.reset();
    connection_ = connect(plan_.url);
    point();
  }

  void orm() {
    static const Statement statement = orm_select();
    run(statement);
  }

  // Each client has its own part, as MySQL allows 16,382 prepared statements over all connections.
  void distinct() {
    const unsigned variant = draw(distinct_statements / plan_.clients + 1) * plan_.clients + number_;
    run({fmt::format("SELECT c AS c{} FROM sbtest1 WHERE id = ", variant)});
  }

 private:
  unsigned draw(unsigned count) { return static_cast<unsigned>(random_() % count); }
  unsigned any_row() { return 1 + draw(table_rows); }
  void read_as(std::uint64_t name) {
    run({point_select.head, fmt::format(" /*tidemark_session='user-{:012}'*/", name)});
  }
  void run(const Statement& statement) { run(statement, any_row(), *connection_); }

  Row run(const Statement& statement, unsigned number, Connection& connection,
          Connection::Reuse reuse = Connection::Reuse::keep) const {
    const std::string value = std::to_string(number);
    if (!plan_.prepared) return connection.query(statement.head + value + statement.tail);
    return connection.execute(statement.head + plan_.dialect.parameter + statement.tail, value, reuse);
  }

  const Plan& plan_;
  unsigned number_;
  std::mt19937 random_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Connection> replica_;
  std::optional<long> written_;
};

using Workload = void (Client::*)();
const std::map<std::string, Workload> workloads{{"point", &Client::point},
                                                {"named", &Client::named},
                                                {"new-names", &Client::new_name},
                                                {"slow", &Client::slow},
                                                {"millisecond", &Client::millisecond},
                                                {"mixed", &Client::mixed},
                                                {"mixed-stale", &Client::mixed_stale},
                                                {"after-write", &Client::after_write},
                                                {"write", &Client::write},
                                                {"rows", &Client::rows},
                                                {"big", &Client::big},
                                                {"connect", &Client::reconnect},
                                                {"orm", &Client::orm},
                                                {"distinct", &Client::distinct},
                                                {"turns-slow", &Client::turns_slow}};

class Meter {
 public:
  void count(std::optional<Clock::time_point> timed_from) {
    const auto now = Clock::now();
    const std::lock_guard lock(mutex_);
    ++total_;
    if (timed_from) times_.push_back(std::chrono::duration<double, std::micro>(now - *timed_from).count());
  }

  // Covers the time since the last call.
  void print() {
    std::unique_lock lock(mutex_);
    std::vector<double> times = std::exchange(times_, {});
    const std::uint64_t total = total_;
    lock.unlock();

    const auto now = Clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(printed_at_, now);
    const auto operations = static_cast<double>(total - std::exchange(printed_total_, total));
    fmt::print(R"({{"rate": {}, "total": {})", operations / elapsed.count(), total);
    if (!times.empty()) {
      std::ranges::sort(times);
      fmt::print(R"(, "median_us": {}, "p99_us": {})", times[times.size() / 2], times[times.size() * 99 / 100]);
    }
    fmt::print("}}\n");
    std::fflush(stdout);
  }

 private:
  std::mutex mutex_;
  std::uint64_t total_ = 0;
  std::vector<double> times_;
  std::uint64_t printed_total_ = 0;
  Clock::time_point printed_at_ = Clock::now();
};

[[noreturn]] void fail(const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  std::_Exit(1);
}

void repeat(Client& client, Workload workload, Meter& meter) try {
  for (;;) {
    client.timed_from = Clock::now();
    (client.*workload)();
    meter.count(client.timed_from);
  }
} catch (const std::exception& error) {
  fail(error);
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.size() < 6) {
    throw std::invalid_argument(
        "usage: bench_load WORKLOAD|idle DIALECT text|prepared CLIENTS SECONDS URL [REPLICA_URL]");
  }
  Plan plan{dialects.at(arguments[1]), arguments[2] == "prepared", static_cast<unsigned>(std::stoul(arguments[3])),
            tidemark::parse_database_url(arguments[5]), std::nullopt};
  if (arguments.size() > 6) plan.replica = tidemark::parse_database_url(arguments[6]);
  const int seconds = std::stoi(arguments[4]);
  const Workload workload = arguments[0] == "idle" ? nullptr : workloads.at(arguments[0]);

  std::vector<Client> clients;
  clients.reserve(plan.clients);
  for (unsigned number = 0; number < plan.clients; ++number) clients.emplace_back(plan, number).point();
  Meter meter;
  if (workload != nullptr) {
    for (Client& client : clients) std::thread(repeat, std::ref(client), workload, std::ref(meter)).detach();
  }
  for (int second = 0; second < seconds; ++second) {
    std::this_thread::sleep_for(1s);
    meter.print();
  }
  std::_Exit(0);  // the threads are in the middle of queries
} catch (const std::exception& error) {
  fail(error);
}
