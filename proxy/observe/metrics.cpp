#include "proxy/observe/metrics.hpp"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace tidemark {

// Adds up the threads' figures. Each metric in the list has a method of the same name that gives its series.
class MetricsCollector : public prometheus::Collectable {
 public:
  explicit MetricsCollector(const Metrics& metrics)
      : servers_(metrics.servers_), threads_(metrics.threads_), reloads_(metrics.reloads_) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
#define TIDEMARK_FAMILY(name, type, help) {"tidemark_" #name, help, prometheus::MetricType::type, name()},
    return {TIDEMARK_METRICS(TIDEMARK_FAMILY)};
#undef TIDEMARK_FAMILY
  }

 private:
  using Series = std::vector<prometheus::ClientMetric>;
  using Cell = ThreadMetrics::Cell;
  using Server = ThreadMetrics::Server;
  enum class Combine : std::uint8_t { sum, least, most };
  static constexpr double microseconds_per_second = 1e6;

  Series statements_total() const {
    const auto labelled = [](std::string server, const char* role, Reason reason, double count) {
      return sample({{"server", std::move(server)}, {"role", role}, {"reason", std::string(describe(reason).name)}},
                    count);
    };
    Series series;
    for (std::size_t server = 0; server < servers_.size(); ++server) {
      if (servers_[server].empty()) continue;
      for (const Role role : {Role::source, Role::replica}) {
        for (std::size_t reason = 0; reason < reason_texts.size(); ++reason) {
          if (static_cast<Reason>(reason) == Reason::answered_here) continue;
          const double count = combine([&](const ThreadMetrics& thread) {
            return thread.servers_[server].statements[std::to_underlying(role)][reason].get();
          });
          series.push_back(labelled(servers_[server], role == Role::source ? "source" : "replica",
                                    static_cast<Reason>(reason), count));
        }
      }
    }
    series.push_back(labelled("tidemark", "proxy", Reason::answered_here, sum(&ThreadMetrics::answered_here_)));
    return series;
  }

  template <typename Find>
  prometheus::ClientMetric histogram(std::vector<prometheus::ClientMetric::Label> labels, const Find& find) const {
    const auto& bounds = ThreadMetrics::wait_bounds;
    prometheus::ClientMetric metric = sample(std::move(labels), 0);
    auto& histogram = metric.histogram;
    for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
      histogram.sample_count += static_cast<std::uint64_t>(
          combine([&](const ThreadMetrics& thread) { return find(thread).buckets[bucket].get(); }));
      const double bound =
          bucket < bounds.size() ? bounds[bucket] / microseconds_per_second : std::numeric_limits<double>::infinity();
      histogram.bucket.push_back({histogram.sample_count, bound});
    }
    histogram.sample_sum = combine([&](const ThreadMetrics& thread) { return find(thread).nanoseconds.get(); }) / 1e9;
    return metric;
  }

  Series read_wait_seconds() const {
    return {histogram({}, [](const ThreadMetrics& thread) -> auto& { return thread.waits_; })};
  }

  Series statement_seconds() const {
    return {histogram({{"role", "source"}},
                      [](const ThreadMetrics& thread) -> auto& { return thread.statement_times_[0]; }),
            histogram({{"role", "replica"}},
                      [](const ThreadMetrics& thread) -> auto& { return thread.statement_times_[1]; })};
  }

  Series pool_connections() const {
    Series series;
    for (const auto& [state, cell] :
         {std::pair("idle", &Server::pool_idle), {"busy", &Server::pool_busy}, {"held", &Server::pool_held}}) {
      for (prometheus::ClientMetric& metric : by_server(cell, Combine::sum)) {
        metric.label.push_back({"state", state});
        series.push_back(std::move(metric));
      }
    }
    return series;
  }

  Series config_reloads_total() const {
    return {sample({{"result", "ok"}}, reloads_[0]), sample({{"result", "refused"}}, reloads_[1])};
  }
  Series waiting_reads() const { return unlabelled(&ThreadMetrics::waiting_); }

  Series errors_total() const {
    Series series;
    for (std::size_t index = 0; index < ThreadMetrics::sqlstates.size(); ++index) {
      series.push_back(sample({{"sqlstate", std::string(ThreadMetrics::sqlstates[index])}},
                              combine([&](const ThreadMetrics& thread) { return thread.errors_[index].get(); })));
    }
    return series;
  }

  Series read_timeouts_total() const { return unlabelled(&ThreadMetrics::timeouts_); }
  Series read_redirects_total() const { return unlabelled(&ThreadMetrics::redirects_); }
  Series read_retries_total() const { return unlabelled(&ThreadMetrics::retries_); }
  Series probes_total() const { return by_server(&Server::probes, Combine::sum); }
  Series server_up() const { return by_server(&Server::up, Combine::least); }
  Series server_is_source() const { return by_server(&Server::is_source, Combine::least); }
  Series replica_serving() const { return by_server(&Server::serving, Combine::least); }
  Series replica_lag_seconds() const {
    return by_server(&Server::lag_microseconds, Combine::most, microseconds_per_second);
  }
  Series client_connections() const { return unlabelled(&ThreadMetrics::clients_); }
  Series client_connections_opened_total() const { return unlabelled(&ThreadMetrics::clients_opened_); }
  Series server_connections() const { return by_server(&Server::connections, Combine::sum); }
  Series server_connections_opened_total() const { return by_server(&Server::connections_opened, Combine::sum); }
  Series login_failures_total() const { return unlabelled(&ThreadMetrics::login_failures_); }
  Series session_store_failures_total() const { return unlabelled(&ThreadMetrics::store_failures_); }
  static Series build_info() { return {sample({{"version", TIDEMARK_VERSION}}, 1)}; }

  // The serializer reads the value that belongs to the family's type.
  static prometheus::ClientMetric sample(std::vector<prometheus::ClientMetric::Label> labels, double value) {
    prometheus::ClientMetric metric;
    metric.label = std::move(labels);
    metric.counter.value = value;
    metric.gauge.value = value;
    return metric;
  }

  template <typename Read>
  double combine(const Read& read, Combine how = Combine::sum) const {
    std::int64_t result = how == Combine::least ? std::numeric_limits<std::int64_t>::max() : 0;
    for (const auto& thread : threads_) {
      const std::int64_t value = read(*thread);
      if (how == Combine::sum) result += value;
      if (how == Combine::least) result = std::min(result, value);
      if (how == Combine::most) result = std::max(result, value);
    }
    return static_cast<double>(result);
  }

  double sum(Cell ThreadMetrics::* cell) const {
    return combine([&](const ThreadMetrics& thread) { return (thread.*cell).get(); });
  }

  Series unlabelled(Cell ThreadMetrics::* cell) const { return {sample({}, sum(cell))}; }

  Series by_server(Cell Server::* cell, Combine how, double divisor = 1) const {
    Series series;
    for (std::size_t server = 0; server < servers_.size(); ++server) {
      if (servers_[server].empty()) continue;
      const auto read = [&](const ThreadMetrics& thread) { return (thread.servers_[server].*cell).get(); };
      series.push_back(sample({{"server", servers_[server]}}, combine(read, how) / divisor));
    }
    return series;
  }

  const std::vector<std::string>& servers_;
  const std::vector<std::unique_ptr<ThreadMetrics>>& threads_;
  const std::array<double, 2>& reloads_;
};

Metrics::Metrics(std::size_t threads) {
  while (threads_.size() < threads) threads_.push_back(std::make_unique<ThreadMetrics>());
}

std::int64_t Metrics::statements(Role role, Reason reason) const {
  std::int64_t count = 0;
  for (const auto& thread : threads_) {
    for (const auto& server : thread->servers_)
      count += server.statements[std::to_underlying(role)][std::to_underlying(reason)].get();
  }
  return count;
}

std::int64_t Metrics::answered_here() const {
  std::int64_t count = 0;
  for (const auto& thread : threads_) count += thread->answered_here_.get();
  return count;
}

std::string Metrics::render() const {
  return prometheus::TextSerializer().Serialize(MetricsCollector(*this).Collect());
}

}  // namespace tidemark
