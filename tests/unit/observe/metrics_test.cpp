#include "proxy/observe/metrics.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>
#include <sstream>
#include <thread>

#include "tests/support/process.hpp"

namespace tidemark::test {
namespace {

// -1 if there is no such series.
double value(const Metrics& metrics, const std::string& series) {
  const std::string text = metrics.render();
  const std::string start = "\ntidemark_" + series + ' ';
  const std::size_t at = text.find(start);
  return at == text.npos ? -1 : std::stod(text.substr(at + start.size()));
}

struct TwoThreads {
  TwoThreads() { metrics.name_servers({"db1:5432", "db2:5432"}); }

  Metrics metrics{2};
  ThreadMetrics& first = metrics.thread(0);
  ThreadMetrics& second = metrics.thread(1);
};

TEST_CASE_FIXTURE(TwoThreads, "each series starts at zero, and sums what the threads count") {
  using Event = std::function<void(ThreadMetrics&)>;
  for (const auto& each : std::initializer_list<std::pair<std::string, Event>>{
           {R"(statements_total{server="db2:5432",role="source",reason="write"})",
            [](auto& thread) { thread.statement(1, Role::source, Reason::write, 1ms); }},
           {R"(statement_seconds_count{role="replica"})",
            [](auto& thread) { thread.statement(1, Role::replica, Reason::plain_read, 1ms); }},
           {"waiting_reads", [](auto& thread) { thread.waiting_reads(1); }},
           {R"(pool_connections{server="db1:5432",state="held"})", [](auto& thread) { thread.pool_state(0, 3, 2, 1); }},
           {R"(statements_total{server="tidemark",role="proxy",reason="answered_here"})",
            &ThreadMetrics::answered_here},
           {"read_timeouts_total", &ThreadMetrics::read_timed_out},
           {"read_redirects_total", &ThreadMetrics::read_redirected},
           {"read_retries_total", &ThreadMetrics::read_retried},
           {R"(probes_total{server="db1:5432"})", [](auto& thread) { thread.probe(0); }},
           {"client_connections_opened_total", &ThreadMetrics::client_opened},
           {R"(server_connections_opened_total{server="db2:5432"})",
            [](auto& thread) { thread.server_connection_opened(1); }},
           {"login_failures_total", &ThreadMetrics::login_failed},
           {R"(errors_total{sqlstate="TM003"})", [](auto& thread) { thread.error("TM003"); }},
           {"session_store_failures_total", &ThreadMetrics::store_failed}}) {
    INFO(each.first);
    CHECK(value(metrics, each.first) == 0);
    each.second(first);
    each.second(second);
    CHECK(value(metrics, each.first) == 2);
  }
  first.client_closed();
  second.server_connection_closed(1);
  first.error("42000");
  CHECK(value(metrics, "client_connections") == 1);
  CHECK(value(metrics, R"(server_connections{server="db2:5432"})") == 1);
  CHECK_FALSE(contains(metrics.render(), "42000"));
}

TEST_CASE_FIXTURE(TwoThreads, "a server's state is the worst that a thread reports") {
  first.server_state(1, true, false, true, 250ms);
  CHECK(value(metrics, R"(server_up{server="db2:5432"})") == 0);
  second.server_state(1, true, false, false, 1500ms);
  CHECK(value(metrics, R"(server_up{server="db2:5432"})") == 1);
  CHECK(value(metrics, R"(server_is_source{server="db2:5432"})") == 0);
  CHECK(value(metrics, R"(replica_serving{server="db2:5432"})") == 0);
  CHECK(value(metrics, R"(replica_lag_seconds{server="db2:5432"})") == 1.5);
}

TEST_CASE_FIXTURE(TwoThreads, "waits fill cumulative buckets") {
  first.read_waited(500ms);
  second.read_waited(750ms);
  second.read_waited(60s);
  CHECK(value(metrics, R"(read_wait_seconds_bucket{le="0.0001"})") == 0);
  CHECK(value(metrics, R"(read_wait_seconds_bucket{le="0.05"})") == 0);
  CHECK(value(metrics, R"(read_wait_seconds_bucket{le="0.5"})") == 1);
  CHECK(value(metrics, R"(read_wait_seconds_bucket{le="10"})") == 2);
  CHECK(value(metrics, R"(read_wait_seconds_bucket{le="+Inf"})") == 3);
  CHECK(value(metrics, "read_wait_seconds_count") == 3);
  CHECK(value(metrics, "read_wait_seconds_sum") == 61.25);
}

TEST_CASE_FIXTURE(TwoThreads, "no count is lost while threads run beside a scrape") {
  constexpr int count = 100'000;
  const auto work = [](ThreadMetrics* thread) {
    for (int done = 0; done < count; ++done) thread->read_retried();
  };
  {
    const std::jthread one(work, &first);
    const std::jthread other(work, &second);
    const double earlier = value(metrics, "read_retries_total");
    CHECK(value(metrics, "read_retries_total") >= earlier);
  }
  CHECK(value(metrics, "read_retries_total") == 2 * count);
}

TEST_CASE_FIXTURE(TwoThreads, "a server's name stays inside its label") {
  metrics.name_servers({"/a\"b\\c\nd"});
  CHECK(value(metrics, R"(server_up{server="/a\"b\\c\nd"})") == 0);
}

TEST_CASE_FIXTURE(TwoThreads, "docs/metrics.md lists every metric with its type, and every reason") {
  const std::string page = read_file(source_path("docs/metrics.md"));
  std::set<std::string> documented;
  std::istringstream rows(page);
  for (std::string row; std::getline(rows, row);) {
    if (row.starts_with("| `tidemark_")) documented.insert(row.substr(0, row.find('|', row.find('|', 1) + 1)));
  }
  std::set<std::string> served;
  std::istringstream words(metrics.render());
  for (std::string word, name, type; words >> word;) {
    if (word == "TYPE" && words >> name >> type) served.insert(fmt::format("| `{}` | {} ", name, type));
  }
  CHECK(fmt::format("{}", fmt::join(documented, "\n")) == fmt::format("{}", fmt::join(served, "\n")));
  for (const ReasonText& reason : reason_texts) {
    INFO(std::string(reason.name));
    CHECK(contains(page, fmt::format("| `{}` | {} |", reason.name, reason.meaning)));
  }
}

}  // namespace
}  // namespace tidemark::test
