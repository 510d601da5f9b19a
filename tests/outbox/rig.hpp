#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/cluster.hpp"

namespace tidemark::test {

struct Record {
  int partition = 0;
  std::string key;
  std::map<std::string, std::string> headers;
  std::string value;  // "NULL" for none
};

// The broker that TIDEMARK_TEST_KAFKA names, or else librdkafka's mock cluster. kcat reads from it.
class Kafka {
 public:
  explicit Kafka(const std::string& fifo);

  const std::string& address() const { return address_; }
  bool is_mock() const { return mock_.has_value(); }
  // One of the commands of mock_kafka.cpp. A real broker obeys only `down` and `up`, through
  // TIDEMARK_TEST_KAFKA_CONTROL. False, with a message, if it cannot be done.
  bool order(const std::string& command);
  std::vector<Record> read(const std::string& topic) const;

 private:
  std::string fifo_;
  std::optional<Process> mock_;
  std::string address_;
};

// A new outbox table, topic and configuration.
class Rig : public HealOnExit {
 public:
  Rig();

  // Sets a key under `outbox` for the relays and commands that follow.
  void set(const std::string& key, const std::string& value);
  Command command(const Command& arguments) const;
  // With HTTP, which metric() asks.
  std::unique_ptr<Process> start_watched();
  std::unique_ptr<Process> start() const { return std::make_unique<Process>(command({"--set", "http=off"})); }
  static long leaderships(const Process& relay);
  static void wait_for_log(const Process& relay, const std::string& text);
  double metric(const std::string& name) const;

  // The payload is SQL, and the aggregate type is "store" unless it is given.
  std::string insert(const std::string& key, const std::string& payload, const std::string& type = "store") const;
  long count(const std::string& condition) {
    return source.number("SELECT count(*) FROM " + table + " WHERE " + condition);
  }
  void wait_for(long rows, const std::string& condition, const Process& relay);
  void wait_published(const Process& relay) { wait_for(0, "status <> 'PUBLISHED'", relay); }
  std::string topic(const std::string& type = "store") const { return table + "." + type; }
  // The first deliveries for a key, with a space after each.
  std::string values(const std::string& key, const std::string& type = "store") const;

  const std::string table;
  Kafka kafka;
  Connection source = cluster().connect();
  int http_port = 0;

 private:
  std::string config_;
  std::map<std::string, std::string> settings_;
};

}  // namespace tidemark::test
