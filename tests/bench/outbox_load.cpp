// Two clients for the outbox benchmark.
//   bench_outbox_load publish URL BROKER   is the usual publisher, until the outbox is empty; prints the seconds taken
//   bench_outbox_load write URL COUNT      writes 100 events a second, each with the monotonic time before its commit
#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "proxy/config/url.hpp"
#include "proxy/verify/connection.hpp"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using tidemark::verify::Connection;
using tidemark::verify::Row;

rd_kafka_t* open_producer(const char* broker) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  // As a Java producer, which does not linger.
  const std::pair<const char*, const char*> properties[] = {{"bootstrap.servers", broker},
                                                            {"enable.idempotence", "true"},
                                                            {"linger.ms", "0"},
                                                            {"socket.nagle.disable", "true"}};
  for (const auto& [name, value] : properties) rd_kafka_conf_set(conf, name, value, error.data(), error.size());
  rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void*) {
    *static_cast<rd_kafka_resp_err_t*>(message->_private) = message->err;
  });
  rd_kafka_t* const kafka = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error.data(), error.size());
  if (kafka == nullptr) throw std::runtime_error(error.data());
  return kafka;
}

void send_and_wait(rd_kafka_t* kafka, rd_kafka_topic_t* topic, const std::string& key, std::string& value) {
  rd_kafka_resp_err_t outcome = RD_KAFKA_RESP_ERR__IN_PROGRESS;
  if (rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, 0, value.data(), value.size(), key.data(), key.size(), &outcome) !=
      0) {
    outcome = rd_kafka_last_error();
  }
  while (outcome == RD_KAFKA_RESP_ERR__IN_PROGRESS) rd_kafka_poll(kafka, -1);
  if (outcome != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(outcome));
}

void publish(Connection& database, const char* broker) {
  rd_kafka_t* const kafka = open_producer(broker);
  rd_kafka_topic_t* const topic = rd_kafka_topic_new(kafka, "usual", nullptr);
  std::string greeting = "connecting is not measured";
  send_and_wait(kafka, topic, "", greeting);
  const Clock::time_point began = Clock::now();
  const std::string poll =
      "SELECT seq, aggregateid, payload FROM outbox WHERE status = 'PENDING' ORDER BY seq LIMIT 100";
  for (std::vector<Row> events; !(events = database.rows(poll)).empty();) {
    for (Row& event : events) {
      database.query("BEGIN");
      send_and_wait(kafka, topic, event.at(1), event.at(2));
      database.query(
          "UPDATE outbox SET status = 'PUBLISHED', published_at = now() WHERE status = 'PENDING' AND seq = " +
          event.at(0));
      database.query("COMMIT");
    }
  }
  fmt::print("{}\n", std::chrono::duration<double>(Clock::now() - began).count());
  rd_kafka_topic_destroy(topic);
  rd_kafka_destroy(kafka);
}

void write_events(Connection& database, int count) {
  const Clock::time_point began = Clock::now();
  for (int event = 0; event < count; ++event) {
    std::this_thread::sleep_until(began + event * 10ms);
    database.query(
        fmt::format("INSERT INTO outbox (aggregatetype, aggregateid, type, payload) VALUES ('timed', '{}', 'TIMED', "
                    "'[{}, \"{:x<180}\"]')",
                    event, std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(), ""));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: bench_outbox_load publish URL BROKER | write URL COUNT");
  const auto database = tidemark::verify::connect(tidemark::parse_database_url(argv[2]));
  if (std::string_view(argv[1]) == "publish") {
    publish(*database, argv[3]);
  } else {
    write_events(*database, std::stoi(argv[3]));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
