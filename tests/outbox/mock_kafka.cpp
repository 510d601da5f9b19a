// librdkafka's mock cluster in a process of its own. It prints its address, on loopback, and runs until it is killed.
// With a FIFO as its argument, it obeys each line written there and prints "ok":
//   down | up                   closes every connection and refuses new ones, or ends that
//   topic NAME PARTITIONS       any other topic is made at its first use
//   topic_error NAME CODE       metadata reports this error for the topic; 0 ends that
//   produce_errors CODE COUNT   the next produce requests fail
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <iostream>
#include <string>

namespace {

constexpr int broker = 1;
constexpr std::int16_t produce_request = 0;

// A real broker sets TCP_NODELAY. The mock does not, so the second of two answers would wait 40 ms for an ACK. It does
// not tell which descriptor it listens on; accepted sockets inherit the option.
void disable_nagle() {
  constexpr int descriptors = 64;
  const int on = 1;
  for (int descriptor = 0; descriptor < descriptors; ++descriptor) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  }
}

bool obey(rd_kafka_mock_cluster_t* cluster, std::istream& in) {
  std::string command;
  std::string topic;
  int number = 0;
  int count = 0;
  in >> command;
  if (command == "down") return rd_kafka_mock_broker_set_down(cluster, broker) == 0;
  if (command == "up") return rd_kafka_mock_broker_set_up(cluster, broker) == 0;
  if (command == "topic" && in >> topic >> count)
    return rd_kafka_mock_topic_create(cluster, topic.c_str(), count, 1) == 0;
  if (command == "topic_error" && in >> topic >> number) {
    rd_kafka_mock_topic_set_error(cluster, topic.c_str(), static_cast<rd_kafka_resp_err_t>(number));
    return true;
  }
  if (command != "produce_errors" || !(in >> number >> count)) return false;
  while (count-- > 0) rd_kafka_mock_push_request_errors(cluster, produce_request, 1, number);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  rd_kafka_conf_set(conf, "log_level", "3", error.data(), error.size());
  rd_kafka_t* const kafka = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error.data(), error.size());
  rd_kafka_mock_cluster_t* const cluster = kafka == nullptr ? nullptr : rd_kafka_mock_cluster_new(kafka, broker);
  if (cluster == nullptr) {
    std::cerr << "the mock cluster did not start: " << error.data() << '\n';
    return 1;
  }
  disable_nagle();
  std::cout << rd_kafka_mock_cluster_bootstraps(cluster) << '\n' << std::flush;
  if (argc < 2) return pause();
  std::fstream commands(argv[1]);  // open for writing too, so that it never ends
  while (obey(cluster, commands)) {
    disable_nagle();  // `up` listens anew
    std::cout << "ok" << '\n' << std::flush;
  }
  std::cerr << "the mock cluster could not obey a command\n";
  return 1;
}
