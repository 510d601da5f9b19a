#include "outbox/sql.hpp"

#include <algorithm>

#include "proxy/server/hex.hpp"

namespace tidemark::outbox {
namespace {

// `seq` has no index of its own: with stale statistics the planner would walk it, through every published row. Each
// event leaves a dead entry at the head of the queue, so vacuum goes by their number and not by their share.
constexpr std::string_view postgres_schema = R"(CREATE TABLE $table (
{}  $aggregatetype varchar(255) NOT NULL,
  $aggregateid varchar(255) NOT NULL,
  $type varchar(255) NOT NULL,
  $payload jsonb,
  $seq bigint GENERATED ALWAYS AS IDENTITY,
  $status varchar(9) NOT NULL DEFAULT 'PENDING',
  $retry_count integer NOT NULL DEFAULT 0,
  $last_error text,
  $created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  $next_attempt_at timestamptz,
  $published_at timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 100000);
CREATE INDEX ON $table ($status, $seq);
CREATE INDEX ON $table ($next_attempt_at) WHERE $next_attempt_at IS NOT NULL;
)";

constexpr std::string_view mysql_schema = R"(CREATE TABLE $table (
{}  $aggregatetype varchar(255) NOT NULL,
  $aggregateid varchar(255) NOT NULL,
  $type varchar(255) NOT NULL,
  $payload json,
  $seq bigint NOT NULL AUTO_INCREMENT PRIMARY KEY,
  $status varchar(9) CHARACTER SET ascii NOT NULL DEFAULT 'PENDING',
  $retry_count integer NOT NULL DEFAULT 0,
  $last_error text,
  $created_at datetime(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
  $next_attempt_at datetime(6),
  $published_at datetime(6),
  INDEX ($status, $seq),
  INDEX ($next_attempt_at)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
)";

}  // namespace

Sql::Sql(const Config& config) : postgres_(config.protocol == Protocol::postgres) {
  const std::string& table = config.outbox.table;
  const std::size_t dot = table.find('.');
  const OutboxOptions::Columns& columns = config.outbox.columns;
  names_ = {
      {"table", dot == table.npos ? quoted(table) : quoted(table.substr(0, dot)) + "." + quoted(table.substr(dot + 1))},
      {"now", std::string(either("now()", "UTC_TIMESTAMP(6)"))},
      {"id", quoted(columns.id)},
      {"aggregatetype", quoted(columns.aggregatetype)},
      {"aggregateid", quoted(columns.aggregateid)},
      {"type", quoted(columns.type)},
      {"payload", quoted(columns.payload)},
      {"seq", quoted(columns.seq)},
      {"status", quoted(columns.status)},
      {"retry_count", quoted(columns.retry_count)},
      {"last_error", quoted(columns.last_error)},
      {"created_at", quoted(columns.created_at)},
      {"next_attempt_at", quoted(columns.next_attempt_at)},
      {"published_at", quoted(columns.published_at)},
  };
}

// The configuration refuses a name that holds a quote.
std::string Sql::quoted(std::string_view name) const { return fmt::format("{0}{1}{0}", either("\"", "`"), name); }

std::string Sql::with_names(std::string_view text) const {
  std::string result;
  for (std::size_t sign = 0; (sign = text.find('$')) != text.npos;) {
    const std::size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", sign + 1), text.size());
    result.append(text.substr(0, sign)).append(names_.at(text.substr(sign + 1, end - sign - 1)));
    text.remove_prefix(end);
  }
  return result.append(text);
}

std::string Sql::literal(std::string_view text) const {
  return (*this)(either("convert_from(decode('{}', 'hex'), 'UTF8')", "_utf8mb4 X'{}'"), to_hex(text));
}

std::string Sql::from_now(std::chrono::microseconds time) const {
  return (*this)(either("$now + interval '1 microsecond' * {}", "$now + INTERVAL {} MICROSECOND"), time.count());
}

std::string Sql::time_text(std::string_view time) const {
  return postgres_ ? fmt::format(R"(to_char({}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))", time)
                   : fmt::format("DATE_FORMAT({}, '%Y-%m-%dT%H:%i:%s.%fZ')", time);
}

std::string Sql::schema() const {
  const std::string_view id = either("  $id uuid PRIMARY KEY DEFAULT gen_random_uuid(),\n",
                                     "  $id char(36) CHARACTER SET ascii NOT NULL DEFAULT (UUID()) UNIQUE,\n");
  return (*this)(either(postgres_schema, mysql_schema), names_.at("id") == names_.at("seq") ? "" : id);
}

}  // namespace tidemark::outbox
