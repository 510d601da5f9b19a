#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "outbox/time.hpp"

struct rd_kafka_s;
struct rd_kafka_message_s;

namespace tidemark::outbox {

struct Message {
  const std::string& topic;
  std::string_view key;
  std::string_view value;  // empty: null
  std::string_view id;
  std::string_view type;
  std::string_view token;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    acknowledged,
    unavailable,    // no fault of the message
    refused,        // for its size, its content or its topic
    batch_refused,  // perhaps for another message's fault
  };
  void* tag = nullptr;
  Kind kind = Kind::acknowledged;
  std::string_view error;  // static text
};

// librdkafka, for one thread. What is unanswered when it is destroyed is dropped.
class Producer {
 public:
  using Properties = std::map<std::string, std::string>;

  // Throws ConfigError.
  explicit Producer(const Properties& properties);

  // `alone`: in a record batch of its own, so that a refusal is its own. poll() gives the outcome, with `tag`.
  void send(const Message& message, bool alone, void* tag);
  // Waits for outcomes, up to `limit`. Throws if the producer can no longer be used.
  std::vector<Outcome> poll(std::chrono::milliseconds limit);

  // The lock was held at `time`. A `lease` later, waiting messages are dropped, even if this thread is stuck.
  void renew(Clock::time_point time) { held_until_ = time + lease; }
  bool may_send() const { return Clock::now() < held_until_.load(); }

 private:
  using Handle = std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)>;

  Handle open(const Properties& properties, bool alone);
  static void on_report(rd_kafka_s* kafka, const rd_kafka_message_s* message, void* self);

  std::vector<Outcome> outcomes_;
  std::atomic<Clock::time_point> held_until_{};
  Handle batched_;
  Handle alone_;
  std::jthread watchdog_;
};

}  // namespace tidemark::outbox
