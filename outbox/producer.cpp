#include "outbox/producer.hpp"

#include <librdkafka/rdkafka.h>
#include <syslog.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "proxy/config/error.hpp"
#include "proxy/config/outbox_options.hpp"
#include "proxy/observe/log.hpp"

namespace tidemark::outbox {
namespace {

using Kind = Outcome::Kind;
using ErrorText = std::array<char, 512>;

// docs/outbox.md gives the reasons.
constexpr std::pair<const char*, const char*> defaults[] = {
    {"acks", "all"},
    {"enable.idempotence", "true"},
    {"retries", "10"},
    {"retry.backoff.ms", "100"},
    {"partitioner", "murmur2_random"},
    {"linger.ms", "0"},
    {"socket.nagle.disable", "true"},
    {"message.timeout.ms", "30000"},
    {"reconnect.backoff.max.ms", "1000"},
    {"topic.metadata.propagation.max.ms", "5000"},
    {"topic.metadata.refresh.interval.ms", "10000"},
    {"client.id", "tidemark-relay"},
};

Kind kind_of(rd_kafka_resp_err_t error, bool alone) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
      return Kind::acknowledged;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return Kind::refused;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
      return alone ? Kind::refused : Kind::batch_refused;
    default:
      return Kind::unavailable;
  }
}

void on_log(const rd_kafka_t* /*kafka*/, int level, const char* /*facility*/, const char* text) {
  log::write(level <= LOG_WARNING ? log::Level::warning : log::Level::debug, fmt::format("Kafka: {}", text));
}

// Every error is logged as well, and a fatal one is found by poll().
void on_error(rd_kafka_t* /*kafka*/, int /*error*/, const char* text, void* /*self*/) { log::debug("Kafka: {}", text); }

void set(rd_kafka_conf_t& conf, const std::string& name, const std::string& value) {
  ErrorText error{};
  if (rd_kafka_conf_set(&conf, name.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
    throw ConfigError(fmt::format("outbox.kafka.{}: {}", name, error.data()));
  }
}

std::string get(const rd_kafka_conf_t& conf, const char* name) {
  ErrorText value{};
  std::size_t size = value.size();
  rd_kafka_conf_get(&conf, name, value.data(), &size);
  return value.data();
}

void require_acknowledgements(const rd_kafka_conf_t& conf) {
  if (get(conf, "metadata.broker.list").empty()) {
    throw ConfigError("the relay needs outbox.kafka.bootstrap.servers, such as kafka1:9092,kafka2:9092");
  }
  if (get(conf, "request.required.acks") == "0" || get(conf, "delivery.report.only.error") == "true" ||
      !get(conf, "transactional.id").empty()) {
    throw ConfigError(
        "outbox.kafka: the relay needs each event acknowledged, so it takes no acks=0, delivery.report.only.error or "
        "transactional.id");
  }
}

rd_kafka_resp_err_t produce(rd_kafka_t* kafka, const Message& message, void* tag) {
  // A handle asks for a new topic's metadata at once; a mere name waits up to a second for that.
  const std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> topic(
      rd_kafka_topic_new(kafka, message.topic.c_str(), nullptr), rd_kafka_topic_destroy);
  if (!topic) return rd_kafka_last_error();
  // As a list: librdkafka 2.0 frees single headers twice if the topic is known to be missing.
  rd_kafka_headers_t* const headers = rd_kafka_headers_new(3);
  for (const auto& [name, value] :
       {std::pair("id", message.id), std::pair("type", message.type), std::pair("tidemark_token", message.token)}) {
    rd_kafka_header_add(headers, name, -1, value.data(), static_cast<ssize_t>(value.size()));
  }
  char* const value = message.value.empty() ? nullptr : const_cast<char*>(message.value.data());
  const std::array<rd_kafka_vu_t, 6> parts{{
      {RD_KAFKA_VTYPE_RKT, {.rkt = topic.get()}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_OPAQUE, {.ptr = tag}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {const_cast<char*>(message.key.data()), message.key.size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {value, message.value.size()}}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}},
  }};
  rd_kafka_error_t* const error = rd_kafka_produceva(kafka, parts.data(), parts.size());
  if (error == nullptr) return RD_KAFKA_RESP_ERR_NO_ERROR;
  const rd_kafka_resp_err_t code = rd_kafka_error_code(error);
  rd_kafka_error_destroy(error);
  rd_kafka_headers_destroy(headers);
  return code;
}

void purge(rd_kafka_t* kafka) {
  rd_kafka_purge(kafka, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
}

void close(rd_kafka_t* kafka) {
  purge(kafka);
  rd_kafka_destroy(kafka);
}

}  // namespace

Producer::Producer(const Properties& properties)
    : batched_(open(properties, false)), alone_(open(properties, true)), watchdog_([this](const std::stop_token& stop) {
        while (pause(stop, standby_interval)) {
          if (may_send()) continue;
          purge(batched_.get());
          purge(alone_.get());
        }
      }) {}

Producer::Handle Producer::open(const Properties& properties, bool alone) {
  std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> conf(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [name, value] : defaults) set(*conf, name, value);
  for (const auto& [name, value] : properties) set(*conf, name, value);
  if (alone) set(*conf, "batch.num.messages", "1");
  require_acknowledgements(*conf);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_dr_msg_cb(conf.get(), on_report);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_log_cb(conf.get(), on_log);

  ErrorText error{};
  rd_kafka_conf_t* const given = conf.release();
  Handle handle(rd_kafka_new(RD_KAFKA_PRODUCER, given, error.data(), error.size()), close);
  if (handle) return handle;
  conf.reset(given);  // rd_kafka_new() owns it only on success
  throw ConfigError(fmt::format("outbox.kafka: {}", error.data()));
}

void Producer::on_report(rd_kafka_s* kafka, const rd_kafka_message_s* message, void* self) {
  Producer& producer = *static_cast<Producer*>(self);
  producer.outcomes_.push_back(
      {message->_private, kind_of(message->err, kafka == producer.alone_.get()), rd_kafka_err2str(message->err)});
}

void Producer::send(const Message& message, bool alone, void* tag) {
  if (!is_topic_name(message.topic)) {
    outcomes_.push_back({tag, Kind::refused, "a topic has 1 to 249 letters, digits, '.', '_' or '-'"});
    return;
  }
  const rd_kafka_resp_err_t error = produce((alone ? alone_ : batched_).get(), message, tag);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) outcomes_.push_back({tag, kind_of(error, true), rd_kafka_err2str(error)});
}

std::vector<Outcome> Producer::poll(std::chrono::milliseconds limit) {
  // One thread cannot sleep on both, so it takes turns while both have work.
  if (rd_kafka_outq_len(alone_.get()) > 0) limit = std::min(limit, 1ms);
  for (rd_kafka_t* const kafka : {alone_.get(), batched_.get()}) {
    rd_kafka_poll(kafka, kafka == batched_.get() && outcomes_.empty() ? static_cast<int>(limit.count()) : 0);
    ErrorText error{};
    if (rd_kafka_fatal_error(kafka, error.data(), error.size()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw std::runtime_error(fmt::format("Kafka: {}", error.data()));
    }
  }
  return std::exchange(outcomes_, {});
}

}  // namespace tidemark::outbox
