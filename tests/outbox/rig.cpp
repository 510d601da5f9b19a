#include "tests/outbox/rig.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "tests/support/http.hpp"

namespace tidemark::test {

Kafka::Kafka(const std::string& fifo) : fifo_(fifo), address_(environment("TIDEMARK_TEST_KAFKA")) {
  if (!address_.empty()) return;
  REQUIRE(mkfifo(fifo.c_str(), S_IRUSR | S_IWUSR) == 0);
  mock_.emplace(Command{MOCK_KAFKA, fifo});
  wait_until("the mock cluster", [&] { return mock_->out().ends_with('\n'); });
  address_ = mock_->out().substr(0, mock_->out().size() - 1);
}

bool Kafka::order(const std::string& command) {
  const std::string control = environment("TIDEMARK_TEST_KAFKA_CONTROL");
  if (mock_) {
    const std::size_t before = mock_->out().size();
    write_file(fifo_, command + "\n");
    wait_until(command, [&] { return mock_->out().size() > before; });
  } else if (!control.empty() && (command == "down" || command == "up")) {
    output_of({control, command});
  } else {
    MESSAGE("NOT TESTED on this broker: ", command);
    return false;
  }
  return true;
}

std::vector<Record> Kafka::read(const std::string& topic) const {
  std::istringstream lines(output_of(
      {"kcat", "-C", "-b", address_, "-t", topic, "-eqZ", "-X", "fetch.wait.max.ms=10", "-f", "%p\\n%k\\n%h\\n%s\\n"}));
  std::vector<Record> records;
  for (std::string partition, headers; std::getline(lines, partition);) {
    Record& record = records.emplace_back();
    record.partition = std::stoi(partition);
    std::getline(std::getline(std::getline(lines, record.key), headers), record.value);
    std::istringstream pairs(headers);
    for (std::string name; std::getline(pairs, name, '=');) std::getline(pairs, record.headers[name], ',');
  }
  return records;
}

// Its name is new also on a broker that outlives the test.
Rig::Rig()
    : table(fmt::format("outbox_{}", std::chrono::system_clock::now().time_since_epoch().count())),
      kafka(cluster().folder() + "/" + table + ".fifo"),
      config_(cluster().folder() + "/" + table + ".yaml") {
  write_file(config_,
             fmt::format("source: {}\nreplicas: ['{}', '{}']\noutbox:\n  table: {}\n  topic: '{}'\n"
                         "  kafka:\n    bootstrap.servers: '{}'\n",
                         cluster().login().url(), cluster().address(Server::replica1),
                         cluster().address(Server::replica2), table, topic("{aggregatetype}"), kafka.address()));
  output_of(command({"--create-table"}));
}

void Rig::set(const std::string& key, const std::string& value) { settings_[key] = value; }

Command Rig::command(const Command& arguments) const {
  Command words{tidemark_binary(), "relay", "--config", config_};
  for (const auto& [key, value] : settings_)
    words.insert(words.end(), {"--set", fmt::format("outbox.{}={}", key, value)});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::unique_ptr<Process> Rig::start_watched() {
  http_port = cluster().spare_port();
  return std::make_unique<Process>(command({"--set", fmt::format("http={}", http_port)}));
}

long Rig::leaderships(const Process& relay) {
  const std::string log = relay.err();
  long times = 0;
  for (std::size_t at = 0; (at = log.find("took the lock", at)) != log.npos; ++at) ++times;
  return times;
}

void Rig::wait_for_log(const Process& relay, const std::string& text) {
  const bool seen = eventually([&] { return contains(relay.err(), text); });
  REQUIRE_MESSAGE(seen, "no `", text, "` in: ", relay.err());
}

double Rig::metric(const std::string& name) const {
  const std::string body = http_get(http_port, "/metrics").body;
  const std::string start = "\ntidemark_outbox_" + name + " ";
  return contains(body, start) ? std::stod(body.substr(body.find(start) + start.size())) : -1;
}

std::string Rig::insert(const std::string& key, const std::string& payload, const std::string& type) const {
  return fmt::format(
      "INSERT INTO {} (aggregatetype, aggregateid, type, payload) VALUES ('{}', '{}', 'STORE_CREATED', {})", table,
      type, key, payload);
}

void Rig::wait_for(long rows, const std::string& condition, const Process& relay) {
  const bool reached = eventually([&] { return count(condition) == rows; });
  REQUIRE_MESSAGE(reached, count(condition), " rows have ", condition, "\n", relay.err());
}

std::string Rig::values(const std::string& key, const std::string& type) const {
  std::string text;
  std::set<std::string> seen;
  for (const Record& record : kafka.read(topic(type))) {
    if (record.key == key && seen.insert(record.headers.at("id")).second) text += record.value + " ";
  }
  return text;
}

}  // namespace tidemark::test
