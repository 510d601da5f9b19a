#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <set>
#include <utility>

#include "tests/outbox/rig.hpp"
#include "tests/support/checker.hpp"

namespace tidemark::test {
namespace {

// The figure is reported and not checked, since a loaded machine would miss any bound.
void report_takeover(const std::string& after, const std::function<void()>& wait) {
  const auto began = std::chrono::steady_clock::now();
  wait();
  fmt::print("takeover after {}: {:.2f} s\n", after,
             std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

TEST_CASE_FIXTURE(Rig, "an event that commits late, with a lower number, is not skipped") {
  Connection slow = cluster().connect();
  source.run(insert("before", "'0'"));
  slow.run("BEGIN; " + insert("slow", "'1'"));
  source.run(insert("after", "'2'"));
  const auto relay = start();
  wait_for(2, "status = 'PUBLISHED'", *relay);
  slow.run("COMMIT");
  wait_for(3, "status = 'PUBLISHED'", *relay);
  CHECK(values("slow") == "1 ");
}

TEST_CASE_FIXTURE(Rig, "with Kafka down, events stay PENDING and use up no retry") {
  set("kafka.message.timeout.ms", "1000");
  set("max_retries", "0");
  if (!kafka.order("down")) return;
  const auto relay = start_watched();
  for (const char* payload : {"'1'", "'2'", "'3'"}) source.run(insert("a", payload));
  wait_for_log(*relay, "Kafka did not take events");
  CHECK(eventually([&] { return metric("kafka_stalled") == 1 && metric("backlog_events") == 3; }));
  CHECK(count("status = 'PENDING' AND retry_count = 0") == 3);
  kafka.order("up");
  wait_published(*relay);
  CHECK(values("a") == "1 2 3 ");
  CHECK(metric("failures_total") == 0);
}

TEST_CASE_FIXTURE(Rig, "of twenty relays released at the same instant, exactly one leads") {
  auto first = start();
  wait_for_log(*first, "took the lock");
  std::vector<std::unique_ptr<Process>> relays(20);
  for (auto& relay : relays) relay = start();
  for (auto& relay : relays) wait_for_log(*relay, "standing by");
  for (auto& relay : relays) relay->signal(SIGSTOP);
  first.reset();
  sleep_for(300ms);  // so that each is due to ask
  for (auto& relay : relays) relay->signal(SIGCONT);
  const auto leaders = [&] {
    return std::count_if(relays.begin(), relays.end(), [](const auto& relay) {
      const std::string log = relay->err();
      return contains(log, "took the lock") && !contains(log.substr(log.rfind("took the lock")), "no longer");
    });
  };
  report_takeover("a kill", [&] { wait_until("a leader", [&] { return leaders() > 0; }); });
  for (int turn = 0; turn < 10; ++turn) {
    source.run(insert("a", fmt::format("'{}'", turn)));
    sleep_for(100ms);
  }
  wait_published(*relays.front());
  CHECK(eventually([&] { return leaders() == 1; }));
  CHECK(values("a") == "0 1 2 3 4 5 6 7 8 9 ");
}

TEST_CASE_FIXTURE(Rig, "a relay that hangs loses the lock, and drops what it had not sent") {
  if (!kafka.order("down")) return;
  const auto old = start();
  source.run(insert("a", "'1'"));
  wait_for(1, "next_attempt_at IS NOT NULL", *old);
  old->signal(SIGSTOP);
  const auto standby = start();
  report_takeover("a hang", [&] { wait_for_log(*standby, "took the lock"); });
  old->signal(SIGCONT);
  wait_for_log(*old, "no longer has the lock");
  kafka.order("up");
  source.run(insert("a", "'2'"));
  wait_published(*standby);
  sleep_for(1500ms);  // longer than a producer waits to reconnect
  CHECK(kafka.read(topic()).size() == 2);
}

TEST_CASE_FIXTURE(Rig, "the relay follows a failover, also if the old Source hangs") {
  const auto leader = start();
  source.run(insert("a", "'1'"));
  wait_published(*leader);
  const auto standby = start();
  wait_for_log(*standby, "standing by");
  cluster().wait_caught_up();
  cluster().freeze(Server::source);
  cluster().promote(Server::replica1);
  source = cluster().connect(Server::replica1);
  source.run(insert("a", "'2'"));
  report_takeover("a failover", [&] { wait_published(*standby); });
  CHECK(values("a") == "1 2 ");
  cluster().thaw(Server::source);
  cluster().kill(Server::source);
}

// Each writer has keys of its own, and numbers its events. Every tenth transaction is rolled back.
void write_events(const Rig& rig, int writer, int events, std::atomic<int>& written) {
  constexpr int keys = 50;
  constexpr int per_transaction = 5;
  Connection connection = cluster().connect();
  for (int number = 0, transaction = 0; number < events; ++transaction) {
    const bool commits = transaction % 10 != 9;
    std::string sql = "BEGIN; ";
    for (int event = number; event < number + per_transaction; ++event) {
      sql += rig.insert(fmt::format("{}-{}", writer, event * event % keys), fmt::format("'{}'", commits ? event : -1)) +
             "; ";
    }
    connection.run(sql + (commits ? "COMMIT" : "ROLLBACK"));
    if (!commits) continue;
    number += per_transaction;
    written += per_transaction;
    sleep_for(5ms);
  }
}

TEST_CASE_FIXTURE(Rig, "no event is lost, invented or reordered while relays die and the broker is down" *
                           doctest::test_suite("verify")) {
  constexpr int writers = 8;
  const int events = soak_operations().empty() ? 10'000 : 100'000;
  if (kafka.is_mock()) kafka.order("topic " + topic() + " 64");  // it keeps only 5 MiB of each
  std::array relays{start(), start(), start()};
  wait_until("a leader",
             [&] { return std::ranges::any_of(relays, [](auto& relay) { return leaderships(*relay) > 0; }); });
  std::atomic<int> written = 0;
  std::array<std::future<void>, writers> writing;
  for (int writer = 0; auto& one : writing) {
    one = std::async(std::launch::async, write_events, std::cref(*this), writer++, events / writers, std::ref(written));
  }
  int kills = 0;
  const auto kill_leader = [&] {
    for (auto& relay : relays) {
      if (leaderships(*relay) == 0) continue;
      relay = start();
      ++kills;
    }
  };
  for (int tenth = 1; tenth <= 10; ++tenth) {
    wait_until("the writers", [&] { return written >= events / 10 * tenth; });
    if (tenth == 3) kafka.order("down");
    if (tenth == 6) kafka.order("up");
    if (tenth != 4) kill_leader();
  }
  for (auto& one : writing) one.get();
  wait_published(*relays.front());

  const std::vector<Record> records = kafka.read(topic());
  std::set<std::string> missing;
  const Result ids = source.run("SELECT id FROM " + table);
  for (const Row& row : ids.rows) missing.insert(row.front());
  REQUIRE(missing.size() == events);
  std::map<std::string, int> latest;
  int rolled_back = 0;
  int reordered = 0;
  for (const Record& record : records) {
    const int number = std::stoi(record.value);
    if (number < 0) ++rolled_back;
    if (missing.erase(record.headers.at("id")) == 0) continue;
    int& before = latest.try_emplace(record.key, -1).first->second;
    if (std::exchange(before, number) >= number) ++reordered;
  }
  fmt::print("{} events, {} deliveries, {} leaders killed, on {}: {} lost, {} rolled back, {} out of order\n", events,
             records.size(), kills, kafka.is_mock() ? "the mock cluster" : kafka.address(), missing.size(), rolled_back,
             reordered);
  CHECK(kills > 0);
  CHECK(missing.empty());
  CHECK(rolled_back == 0);
  CHECK(reordered == 0);
  CHECK(count("retry_count > 0") == 0);
}

}  // namespace
}  // namespace tidemark::test
