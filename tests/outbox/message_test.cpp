#include <doctest/doctest.h>
#include <fmt/core.h>

#include <csignal>

#include "outbox/metrics.hpp"
#include "proxy/config/outbox_keys.hpp"
#include "tests/outbox/rig.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/settings.hpp"

namespace tidemark::test {
namespace {

std::string json_string(std::size_t size) {
  return fmt::format(fmt::runtime(by_dialect("to_jsonb(repeat('x', {}))", "json_quote(repeat('x', {}))")), size - 2);
}

TEST_CASE("the manual names every key and metric") {
  const std::string page = read_file(source_path("docs/outbox.md"));
  std::vector<std::string> names;
  for (const config::Key& key : config::outbox_keys()) names.emplace_back(key.name);
#define TIDEMARK_NAME(name, type, help) names.emplace_back("tidemark_outbox_" #name);
  TIDEMARK_OUTBOX_METRICS(TIDEMARK_NAME)
  for (const std::string& name : names) CHECK_MESSAGE(contains(page, "| `" + name + "` |"), name);
}

TEST_CASE_FIXTURE(Rig, "a message has the event's topic, key, headers and payload") {
  source.run(by_dialect("SELECT 1", "SET NAMES utf8mb4"));
  source.run(insert("가게 😀", R"('{"name": "é😀"}')"));
  source.run(insert("none", "NULL"));
  source.run(insert("large", json_string(100'000)));
  // Kafka's own tests give these keys' murmur2 hashes.
  const std::map<std::string, int> hashes{{"21", -973932308}, {"foobar", -790332482}, {"abc", 479470107}};
  const bool seven_partitions = kafka.order("topic " + topic("hashed") + " 7");
  for (const auto& [key, hash] : hashes) source.run(insert(key, "'1'", "hashed"));
  const auto relay = start_watched();
  wait_published(*relay);

  std::map<std::string, Record> records;
  for (const Record& record : kafka.read(topic())) records[record.key] = record;
  CHECK(records.at("가게 😀").value == R"({"name": "é😀"})");
  CHECK(records.at("none").value == "NULL");
  CHECK(records.at("large").value.size() == 100'000);
  CHECK(records.at("none").headers.at("id") == source.value("SELECT id FROM " + table + " WHERE payload IS NULL"));
  CHECK(records.at("none").headers.at("type") == "STORE_CREATED");
  const std::vector<Record> hashed = kafka.read(topic("hashed"));
  CHECK(hashed.size() >= hashes.size());
  for (const Record& record : hashed) {
    if (seven_partitions) CHECK(record.partition == (hashes.at(record.key) & 0x7fffffff) % 7);
  }
  CHECK(eventually([&] { return metric("published_total") == 6 && metric("leader") == 1; }));
  CHECK(http_get(http_port, "/readyz").body == "leader\n");
  CHECK(http_get(http_port, "/livez").status == 200);
  relay->signal(SIGTERM);
  CHECK(relay->wait().code == 0);
}

TEST_CASE_FIXTURE(Rig, "an existing table is mapped, and its events are wrapped in envelopes") {
  const std::string time = by_dialect("timestamp", "datetime(6)");
  source.run("DROP TABLE " + table);
  source.run(fmt::format(
      "CREATE TABLE {0} (no integer PRIMARY KEY, aggregatetype text, aggregateid integer, {2}order{2} text, body text, "
      "status varchar(20), retry_count integer, last_error text, created_at {1}, next_attempt_at {1}, published_at "
      "{1})",
      table, time, by_dialect("\"", "`")));
  source.run(
      fmt::format("INSERT INTO {0} VALUES (1, 'store', 7, 'A\"', '[1.50]', 'FAILED', 3, '', {1}, NULL, NULL), "
                  "(2, 'store', 7, 'B', 'not JSON', 'PENDING', NULL, NULL, {1}, NULL, NULL)",
                  table, "'2030-01-02 03:04:05.678'"));
  for (const auto& [column, name] : Labels{{"id", "no"}, {"seq", "no"}, {"type", "order"}, {"payload", "body"}}) {
    set("columns." + column, name);
  }
  set("format", "envelope");
  CHECK(contains(output_of(command({"--create-table"})), "exists"));
  wait_published(*start());
  CHECK(values("7") == R"({"id":"1","type":"A\"","time":"2030-01-02T03:04:05.678000Z","payload":[1.50]} )"
                       R"({"id":"2","type":"B","time":"2030-01-02T03:04:05.678000Z","payload":"not JSON"} )");

  source.run("DROP TABLE " + table);
  CHECK(contains(run(command({"--list-failed"})).err, "--create-table"));
  source.run(output_of(command({"--print-schema"})));
  CHECK(run(command({"--list-failed"})).code == 0);
}

TEST_CASE_FIXTURE(Rig, "settings that cannot work are refused") {
  for (const auto& [setting, cause] : Labels{{"kafka.no.such=hunter2", "no.such"},
                                             {"kafka.acks=0", "acknowledged"},
                                             {"kafka.acks=1", "idempotence"},
                                             {"topic=a.{aggregateid}", "{aggregatetype}"},
                                             {"table=a\"b", "without quotes"},
                                             {"poll_interval=5s", "at most"}}) {
    const Exit exit = run(command({"--set", "http=off", "--set", "outbox." + setting}));
    CHECK(exit.code != 0);
    CHECK_MESSAGE(contains(exit.err, cause), exit.err);
    CHECK_FALSE(contains(exit.err, "hunter2"));
  }
}

TEST_CASE_FIXTURE(Rig, "a consumer that brings the token sees the event's transaction") {
  const std::string stores = "stores_" + table.substr(table.find('_') + 1);
  source.run("CREATE TABLE " + stores + " (id integer PRIMARY KEY)");
  cluster().wait_caught_up();
  const Proxy proxy("reads: {scope: connection, max_lag: 10m}");
  const auto relay = start();
  if (on_postgres()) source.run("SET synchronous_commit = off");
  const std::string read = "SELECT count(*) FROM " + stores;
  const auto create_store = [&](long number) {
    const std::string key = std::to_string(number);
    source.run(fmt::format("BEGIN; INSERT INTO {} VALUES ({}); {}; COMMIT", stores, key, insert(key, "'{}'")));
    wait_published(*relay);
    for (const Record& record : kafka.read(topic())) {
      if (record.key == key) return tagged(read, "token", record.headers.at("tidemark_token"));
    }
    throw std::runtime_error("the event is not in Kafka");
  };

  cluster().pause_replicas();
  const std::string first_read = create_store(1);
  REQUIRE(cluster().connect(Server::replica1).number(read) == 0);
  CHECK(eventually([&] { return proxy.connect().number(read) == 0; }));  // the miss, without the token
  CHECK(proxy.connect().number(first_read) == 1);

  // The token asks for no more than its batch, so a Replica that lags behind later writes serves it.
  cluster().resume_replicas();
  const std::string second_read = create_store(2);
  cluster().wait_caught_up();
  cluster().pause_replicas();
  source.run("INSERT INTO " + stores + " VALUES (3)");
  CHECK(eventually([&] {
    Connection consumer = proxy.connect();
    const long seen = consumer.number(second_read);
    REQUIRE(seen >= 2);
    return seen == 2 && consumer.route().role == "replica";
  }));
}

TEST_CASE_FIXTURE(Rig, "a failed event holds up only its key, until it is retried or skipped") {
  set("max_retries", "2");
  set("backoff", "10ms");
  set("failed_interval", "1h");
  set("kafka.message.max.bytes", "2000");
  for (const char* key : {"a", "b"}) {
    for (const std::string& payload : {std::string("'1'"), json_string(5000), std::string("'3'")})
      source.run(insert(key, payload));
  }
  source.run(insert("a", "'4'", "no topic!"));
  source.run(insert("a", "'5'", "other"));
  const auto relay = start_watched();
  wait_for(3, "status = 'FAILED' AND retry_count = 3 AND last_error <> ''", *relay);
  source.run(insert("c", "'6'"));
  wait_for(4, "status = 'PUBLISHED'", *relay);
  CHECK(values("a") == "1 ");
  CHECK(values("a", "other") == "5 ");
  CHECK(eventually([&] { return metric("failed_events") == 3 && metric("backlog_events") == 5; }));
  CHECK(metric("failures_total") == 9);
  CHECK(metric("oldest_event_age_seconds") > 0);

  const auto failed = [&](const char* key) {
    return source.value(
        fmt::format("SELECT id FROM {} WHERE status = 'FAILED' AND aggregateid = '{}' ORDER BY seq", table, key));
  };
  const std::string listed = output_of(command({"--list-failed"}));
  CHECK(contains(listed, failed("b") + "\tstore\tb\tSTORE_CREATED\t3\t"));
  CHECK(contains(listed, "too large"));
  CHECK(contains(run(command({"--skip", "' OR ''='$seq{}"})).err, "no FAILED event"));
  output_of(command({"--skip", failed("a")}));
  source.run("UPDATE " + table + " SET payload = '2' WHERE status = 'FAILED'");
  output_of(command({"--retry", failed("b")}));
  wait_for(7, "status = 'PUBLISHED'", *relay);
  CHECK(values("b") == "1 2 3 ");
  source.run("UPDATE " + table + " SET aggregatetype = 'other' WHERE status = 'FAILED'");
  CHECK(contains(output_of(command({"--retry", "all"})), "1"));
  wait_for(1, "status <> 'PUBLISHED'", *relay);
  CHECK(values("a") == "1 3 ");
  CHECK(values("a", "other") == "5 2 ");
}

TEST_CASE_FIXTURE(Rig, "an event for a missing topic is FAILED, and goes out once the topic exists") {
  if (!kafka.order("topic_error " + topic("late") + " 3")) return;
  set("max_retries", "0");
  set("failed_interval", "200ms");
  set("kafka.topic.metadata.propagation.max.ms", "500");
  set("kafka.topic.metadata.refresh.interval.ms", "500");
  source.run(insert("a", "'1'", "late"));
  source.run(insert("a", "'2'"));
  const auto relay = start();
  wait_for(1, "status = 'FAILED' AND retry_count > 1", *relay);
  wait_for(1, "status = 'PUBLISHED'", *relay);
  kafka.order("topic_error " + topic("late") + " 0");
  wait_published(*relay);
  CHECK(values("a", "late") == "1 ");
}

TEST_CASE_FIXTURE(Rig, "a record batch that the broker refuses costs its events no retry") {
  constexpr int invalid_record = 87;
  if (!kafka.order(fmt::format("produce_errors {} 1", invalid_record))) return;
  for (const char* payload : {"'1'", "'2'"}) {
    for (const char* key : {"a", "b", "c", "d"}) source.run(insert(key, payload));
  }
  wait_published(*start());
  CHECK(count("retry_count > 0") == 0);
  for (const char* key : {"a", "b", "c", "d"}) CHECK(values(key) == "1 2 ");

  kafka.order(fmt::format("produce_errors {} 2", invalid_record));
  source.run(insert("e", "'1'"));
  wait_published(*start());
  CHECK(count("retry_count = 1") == 1);
}

TEST_CASE_FIXTURE(Rig, "only published rows are deleted after the retention time") {
  set("retention", "1h");
  for (const char* key : {"old", "new"}) source.run(insert(key, "'1'"));
  source.run(insert("waiting", "'1'", "no topic!"));
  const auto relay = start_watched();
  wait_for(2, "status = 'PUBLISHED'", *relay);
  source.run("UPDATE " + table + " SET created_at = '2001-01-01'");
  source.run("UPDATE " + table + " SET published_at = '2001-01-01' WHERE aggregateid <> 'new'");
  CHECK(eventually([&] { return metric("deleted_total") == 1; }));
  CHECK(count("aggregateid IN ('new', 'waiting')") == 2);
  CHECK(count("aggregateid = 'old'") == 0);
}

}  // namespace
}  // namespace tidemark::test
