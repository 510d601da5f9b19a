#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "routing/choice.hpp"
#include "routing/reason.hpp"

namespace tidemark {

// Every metric: its name after `tidemark_`, its type and its help. A test holds docs/metrics.md to this list.
#define TIDEMARK_METRICS(X)                                                                                         \
  X(statements_total, Counter, "Statements, by where they ran and why.")                                            \
  X(read_wait_seconds, Histogram, "How long reads waited for a server to show their floor.")                        \
  X(statement_seconds, Histogram, "How long statements took on a server, until the end of the reply.")              \
  X(waiting_reads, Gauge, "Statements that wait for a server to show their floor, or for a Source.")                \
  X(read_timeouts_total, Counter, "Reads for which no Replica showed the floor in time.")                           \
  X(read_redirects_total, Counter, "Reads sent to the Source because no Replica showed the floor.")                 \
  X(read_retries_total, Counter, "Reads run again, after a Replica refused or dropped them or they ran too early.") \
  X(probes_total, Counter, "Probes sent to the server.")                                                            \
  X(server_up, Gauge, "1 if the server answers probes.")                                                            \
  X(server_is_source, Gauge, "1 if the server is the Source now.")                                                  \
  X(replica_serving, Gauge, "1 if the server is a Replica that may serve reads.")                                   \
  X(replica_lag_seconds, Gauge, "How long ago the Source reached what the Replica shows now.")                      \
  X(client_connections, Gauge, "Open connections from clients.")                                                    \
  X(client_connections_opened_total, Counter, "Connections accepted from clients.")                                 \
  X(server_connections, Gauge, "Open connections to the server.")                                                   \
  X(server_connections_opened_total, Counter, "Connections opened to the server.")                                  \
  X(pool_connections, Gauge, "Pooled connections to the server, by what they are doing.")                           \
  X(config_reloads_total, Counter, "Reloads of the configuration.")                                                 \
  X(login_failures_total, Counter, "Logins of clients that failed.")                                                \
  X(errors_total, Counter, "Errors of Tidemark's own that clients received.")                                       \
  X(session_store_failures_total, Counter, "Reads from and writes to the session store that failed.")               \
  X(build_info, Gauge, "Always 1; the label gives the version.")

// What a server was when a statement ran on it.
enum class Role : std::uint8_t { source, replica };

// One thread's figures. Only that thread calls these methods. `server` is an index into the names given to Metrics.
class alignas(64) ThreadMetrics {
 public:
  // Before its index goes to another server.
  void forget_server(std::size_t server) {
    Server& figures = servers_[server];
    for (auto& by_reason : figures.statements) {
      for (Cell& cell : by_reason) cell.set(0);
    }
    figures.probes.set(0);
    figures.connections_opened.set(0);
  }

  void statement(std::size_t server, Role role, Reason reason, routing::Duration took) {
    servers_[server].statements[std::to_underlying(role)][std::to_underlying(reason)].add();
    statement_times_[std::to_underlying(role)].add(took);
  }
  void answered_here() { answered_here_.add(); }

  void read_waited(routing::Duration wait) { waits_.add(wait); }
  void waiting_reads(std::size_t count) { waiting_.set(static_cast<std::int64_t>(count)); }
  void read_timed_out() { timeouts_.add(); }
  void read_redirected() { redirects_.add(); }
  void read_retried() { retries_.add(); }

  void probe(std::size_t server) { servers_[server].probes.add(); }
  // A scrape gives the worst that any thread reports, and a thread that has not reported counts the server as down.
  void server_state(std::size_t server, bool up, bool is_source, bool serving, routing::Duration lag) {
    Server& figures = servers_[server];
    figures.up.set(up);
    figures.is_source.set(is_source);
    figures.serving.set(serving);
    figures.lag_microseconds.set(std::chrono::duration_cast<std::chrono::microseconds>(lag).count());
  }

  void pool_state(std::size_t server, unsigned idle, unsigned busy, unsigned held) {
    servers_[server].pool_idle.set(idle);
    servers_[server].pool_busy.set(busy);
    servers_[server].pool_held.set(held);
  }

  void client_opened() {
    clients_opened_.add();
    clients_.add();
  }
  void client_closed() { clients_.add(-1); }
  void server_connection_opened(std::size_t server) {
    servers_[server].connections_opened.add();
    servers_[server].connections.add();
  }
  void server_connection_closed(std::size_t server) { servers_[server].connections.add(-1); }

  void login_failed() { login_failures_.add(); }
  // Any SQLSTATE that is not Tidemark's own is ignored.
  void error(std::string_view sqlstate) {
    for (std::size_t index = 0; index < sqlstates.size(); ++index) {
      if (sqlstate == sqlstates[index]) errors_[index].add();
    }
  }
  void store_failed() { store_failures_.add(); }

 private:
  friend class Metrics;
  friend class MetricsCollector;

  // In microseconds.
  static constexpr std::array wait_bounds{100,       250,       500,       1'000,     2'500,   5'000,
                                          10'000,    25'000,    50'000,    100'000,   250'000, 500'000,
                                          1'000'000, 2'500'000, 5'000'000, 10'000'000};
  static constexpr std::array<std::string_view, 4> sqlstates{"TM001", "TM002", "TM003", "TM004"};

  // With one writer, a load and a store do; a locked add would cost several times as much.
  class Cell {
   public:
    std::int64_t get() const { return value_.load(std::memory_order_relaxed); }
    void set(std::int64_t value) { value_.store(value, std::memory_order_relaxed); }
    void add(std::int64_t amount = 1) { set(get() + amount); }

   private:
    std::atomic<std::int64_t> value_ = 0;
  };

  struct Histogram {
    std::array<Cell, wait_bounds.size() + 1> buckets;
    Cell nanoseconds;

    void add(routing::Duration time) {
      std::size_t bucket = 0;
      while (bucket < wait_bounds.size() && time > std::chrono::microseconds(wait_bounds[bucket])) ++bucket;
      buckets[bucket].add();
      nanoseconds.add(std::chrono::nanoseconds(time).count());
    }
  };

  struct alignas(64) Server {
    std::array<std::array<Cell, reason_texts.size()>, 2> statements;  // by Role, then Reason
    Cell probes, up, is_source, serving, lag_microseconds, connections, connections_opened, pool_idle, pool_busy,
        pool_held;
  };

  std::array<Server, routing::max_servers> servers_;
  Histogram waits_;
  std::array<Histogram, 2> statement_times_;  // by Role
  std::array<Cell, sqlstates.size()> errors_;
  Cell answered_here_, waiting_, timeouts_, redirects_, retries_;
  Cell clients_, clients_opened_, login_failures_, store_failures_;
};

// The figures of the whole process. But for thread(), it belongs to one thread.
class Metrics {
 public:
  explicit Metrics(std::size_t threads);

  ThreadMetrics& thread(std::size_t index) { return *threads_[index]; }

  // By index; empty for one that is not in use.
  void name_servers(std::vector<std::string> names) { servers_ = std::move(names); }
  void reloaded(bool accepted) { ++reloads_[accepted ? 0 : 1]; }

  // Statements so far, over all servers and threads.
  std::int64_t statements(Role role, Reason reason) const;
  std::int64_t answered_here() const;

  // In Prometheus's text format.
  std::string render() const;

 private:
  friend class MetricsCollector;
  std::vector<std::string> servers_;
  std::vector<std::unique_ptr<ThreadMetrics>> threads_;
  std::array<double, 2> reloads_{};
};

}  // namespace tidemark
