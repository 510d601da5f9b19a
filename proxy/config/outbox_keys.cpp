#include "proxy/config/outbox_keys.hpp"

#include <fmt/core.h>

#include "proxy/config/values.hpp"

namespace tidemark::config {
namespace {

using namespace std::chrono_literals;
using Format = OutboxOptions::Format;

constexpr unsigned max_batch = 10'000;
constexpr unsigned most_retries = 1'000'000;
// The Source drops the lock of a relay that is silent for 3 s.
constexpr std::chrono::milliseconds max_poll_interval = 1s;

std::string sql_name(std::string_view text) {
  if (text.empty() || text.find_first_of(std::string_view("\"`\0", 3)) != text.npos) {
    throw ConfigError("expected a name as the database stores it, without quotes");
  }
  return std::string(text);
}

std::string table_name(const std::string& text) {
  const std::size_t dot = text.find('.');
  if (dot != text.rfind('.') || dot == 0 || text.ends_with('.')) throw ConfigError("expected name or schema.name");
  return sql_name(text);
}

std::string topic_template(const std::string& text) {
  if (!is_topic_name(expand_topic(text, "a", "a"))) {
    throw ConfigError("a topic has 1 to 249 letters, digits, '.', '_' or '-', and may hold {aggregatetype} and {type}");
  }
  return text;
}

std::chrono::microseconds duration(const Value& value, std::chrono::milliseconds most = 365 * 24h) {
  const auto time = parse_duration(value.text);
  if (time < 1ms) throw ConfigError("expected at least 1ms");
  if (time > most) throw ConfigError(fmt::format("expected at most {}ms", most.count()));
  return time;
}

#define TIDEMARK_SET(field, ...) [](Draft& draft, const Value& value) { draft.config.outbox.field = __VA_ARGS__; }
#define TIDEMARK_COLUMN(name) "outbox.columns." #name, TIDEMARK_SET(columns.name, sql_name(value.text))

// clang-format off
const Key all_keys[] = {
  {"outbox.table", TIDEMARK_SET(table, table_name(value.text))},
  {TIDEMARK_COLUMN(id)},
  {TIDEMARK_COLUMN(aggregatetype)},
  {TIDEMARK_COLUMN(aggregateid)},
  {TIDEMARK_COLUMN(type)},
  {TIDEMARK_COLUMN(payload)},
  {TIDEMARK_COLUMN(seq)},
  {TIDEMARK_COLUMN(status)},
  {TIDEMARK_COLUMN(retry_count)},
  {TIDEMARK_COLUMN(last_error)},
  {TIDEMARK_COLUMN(created_at)},
  {TIDEMARK_COLUMN(next_attempt_at)},
  {TIDEMARK_COLUMN(published_at)},
  {"outbox.topic", TIDEMARK_SET(topic, topic_template(value.text))},
  {"outbox.format", TIDEMARK_SET(format, parse_choice<Format>(value.text,
      {{"payload", Format::payload}, {"envelope", Format::envelope}}))},
  {"outbox.kafka.*", TIDEMARK_SET(kafka[value.name], without_final_newline(value.text)), Key::Text::password},
  {"outbox.batch", TIDEMARK_SET(batch, parse_number(value.text, 1, max_batch))},
  {"outbox.poll_interval", TIDEMARK_SET(poll_interval, duration(value, max_poll_interval))},
  {"outbox.max_retries", TIDEMARK_SET(max_retries, parse_number(value.text, 0, most_retries))},
  {"outbox.backoff", TIDEMARK_SET(backoff, duration(value))},
  {"outbox.failed_interval", TIDEMARK_SET(failed_interval, duration(value))},
  {"outbox.retention", TIDEMARK_SET(retention, duration(value))},
};
// clang-format on

}  // namespace

std::span<const Key> outbox_keys() { return all_keys; }

}  // namespace tidemark::config
