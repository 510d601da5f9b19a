#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tidemark {

// The settings of `tidemark relay`.
struct OutboxOptions {
  std::string table = "outbox";  // name or schema.name

  struct Columns {
    std::string id = "id";
    std::string aggregatetype = "aggregatetype";
    std::string aggregateid = "aggregateid";
    std::string type = "type";
    std::string payload = "payload";
    std::string seq = "seq";
    std::string status = "status";
    std::string retry_count = "retry_count";
    std::string last_error = "last_error";
    std::string created_at = "created_at";
    std::string next_attempt_at = "next_attempt_at";
    std::string published_at = "published_at";
  } columns;

  std::string topic = "outbox.event.{aggregatetype}";
  enum class Format : std::uint8_t { payload, envelope } format = Format::payload;
  std::map<std::string, std::string> kafka;  // librdkafka's properties; values may be secret

  unsigned batch = 2000;
  std::chrono::microseconds poll_interval = std::chrono::milliseconds(20);
  unsigned max_retries = 5;
  std::chrono::microseconds backoff = std::chrono::seconds(1);  // doubles with each failure, up to failed_interval
  std::chrono::microseconds failed_interval = std::chrono::minutes(1);
  std::chrono::microseconds retention = std::chrono::hours(7 * 24);
};

inline constexpr std::string_view aggregatetype_field = "{aggregatetype}";
inline constexpr std::string_view type_field = "{type}";

std::string expand_topic(std::string_view pattern, std::string_view aggregatetype, std::string_view type);
bool is_topic_name(std::string_view name);

}  // namespace tidemark
