#include "outbox/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace tidemark::outbox {
namespace {

constexpr std::string_view unpublished = "'PENDING', 'FAILED'";
// Larger payloads are read one by one, so that a batch has a bound in bytes.
constexpr std::size_t max_small_payload = std::size_t{16} << 10;
constexpr std::size_t max_large_bytes = std::size_t{32} << 20;
constexpr std::size_t max_changed_rows = 2000;

template <typename T>
T number(const std::string& text) {
  T value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error == std::errc() && end == last) return value;
  throw std::runtime_error("the outbox's seq and retry_count columns must hold whole numbers");
}

std::vector<Seq> seqs_of(const std::vector<Row>& rows) {
  std::vector<Seq> seqs;
  seqs.reserve(rows.size());
  for (const Row& row : rows) seqs.push_back(number<Seq>(row.at(0)));
  return seqs;
}

}  // namespace

Table::Table(const Config& config, std::size_t server, const verify::Patience& patience)
    : options_(config.outbox), sql_(config), connection_(connect(config, server, config.users.front(), patience)) {
  // A queue's statistics are always stale, so the planners are steered to the indexes and to one pass over held keys.
  if (sql_.postgres()) {
    connection_->query(
        "SET client_encoding = 'UTF8'; SET timezone = 'UTC'; SET default_transaction_isolation = 'read committed'; "
        "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off; "
        "SET max_parallel_workers_per_gather = 0; SET work_mem = '64MB'");
    return;
  }
  connection_->query(
      "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1 /*M!, optimizer_switch = 'in_to_exists=off' */");
  // Without gap locks, so that no insert waits for the relay.
  connection_->query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

void Table::check() {
  connection_->query(
      sql_("SELECT $id, $aggregatetype, $aggregateid, $type, $payload, $seq, $status, $retry_count, $last_error, "
           "$created_at, $next_attempt_at, $published_at FROM $table WHERE 1 = 0"));
}

bool Table::create() {
  try {
    check();
    return false;
  } catch (const verify::DatabaseError& error) {
    if (error.kind != verify::DatabaseError::Kind::no_table) throw;
  }
  try {
    connection_->query(sql_.schema());
    return true;
  } catch (const verify::DatabaseError& error) {
    try {
      check();  // several pods may create it at once
      return false;
    } catch (const verify::DatabaseError&) {
      throw verify::DatabaseError(error.kind, error.what());
    }
  }
}

// There is no cursor, so an event that commits late is found like any other.
std::vector<Event> Table::fetch() {
  const auto in_topic = [&](std::string_view field) { return options_.topic.contains(field); };
  std::string key =
      fmt::format("concat_ws('/', {}{}$aggregateid)", in_topic(aggregatetype_field) ? "$aggregatetype, " : "",
                  in_topic(type_field) ? "$type, " : "");
  // MySQL indexes a subquery's result only if it is short.
  if (!sql_.postgres()) key = fmt::format("SHA2({}, 256)", key);
  // concat() keeps the planners off the index on status.
  const std::string is_unpublished = fmt::format("concat($status) IN ({})", unpublished);

  std::vector<Event> events;
  std::size_t large_bytes = 0;
  read_events(fmt::format("$next_attempt_at <= $now AND {} ORDER BY $next_attempt_at", is_unpublished), events,
              large_bytes);
  const std::string held = fmt::format("FROM $table WHERE $next_attempt_at IS NOT NULL AND {}", is_unpublished);
  read_events(fmt::format("$status = 'PENDING' AND (NOT EXISTS (SELECT 1 {0}) OR "
                          "{1} NOT IN (SELECT /*+ SUBQUERY(MATERIALIZATION) */ {1} {0})) ORDER BY $status, $seq",
                          held, key),
              events, large_bytes);
  return events;
}

void Table::read_events(std::string_view condition, std::vector<Event>& events, std::size_t& large_bytes) {
  const std::string_view payload = sql_.either("$payload::text", "$payload");
  const bool envelope = options_.format == OutboxOptions::Format::envelope;
  std::vector<Row> rows = connection_->rows(
      sql_("SELECT $seq, greatest(coalesce($retry_count, 0), 0), $id, $aggregatetype, $aggregateid, $type, {0}, "
           "CASE WHEN octet_length({1}) <= {2} THEN {1} END, CASE WHEN $payload IS NOT NULL THEN 1 END "
           "FROM $table WHERE {3} LIMIT {4}",
           envelope ? sql_.time_text("$created_at") : "''", payload, max_small_payload, condition, options_.batch));
  for (Row& row : rows) {
    Event event{number<Seq>(row.at(0)), number<unsigned>(row.at(1)), std::move(row.at(2)), std::move(row.at(3)),
                std::move(row.at(4)),   std::move(row.at(5)),        std::move(row.at(6)), std::move(row.at(7))};
    if (event.payload.empty() && !row.at(8).empty()) {
      if (large_bytes > max_large_bytes) return;
      Row large =
          connection_->query(sql_("SELECT {} FROM $table WHERE {}", payload, among({&event.seq, 1}, unpublished)));
      if (large.empty()) continue;
      event.payload = std::move(large.front());
      large_bytes += event.payload.size();
    }
    events.push_back(std::move(event));
  }
}

// PostgreSQL finds the rows by status and range. MySQL must use the primary key: a scan of the other index would wait
// for the uncommitted insert at its end.
std::string Table::among(std::span<const Seq> events, std::string_view statuses) const {
  const auto [least, most] = std::ranges::minmax_element(events);
  const std::string list = fmt::to_string(fmt::join(events, ","));
  if (!sql_.postgres()) return fmt::format("$seq IN ({}) AND concat($status) IN ({})", list, statuses);
  return fmt::format("$status IN ({}) AND $seq BETWEEN {} AND {} AND $seq + 0 = ANY ('{{{}}}'::int8[])", statuses,
                     *least, *most, list);
}

void Table::update(std::span<const Seq> events, std::string_view assignments, std::string_view statuses) {
  while (!events.empty()) {
    const auto some = events.first(std::min(events.size(), max_changed_rows));
    connection_->query(sql_("UPDATE $table SET {} WHERE {}", assignments, among(some, statuses)));
    events = events.subspan(some.size());
  }
}

std::vector<Seq> Table::select(std::string_view condition) {
  return seqs_of(connection_->rows(sql_("SELECT $seq FROM $table WHERE {}", condition)));
}

void Table::mark_published(std::span<const Seq> events) {
  update(events, "$status = 'PUBLISHED', $published_at = $now, $next_attempt_at = NULL", unpublished);
}

void Table::mark_failure(std::span<const Seq> events, unsigned retry_count, std::string_view error) {
  const bool failed = retry_count > options_.max_retries;
  auto wait = failed ? options_.failed_interval : options_.backoff;
  for (unsigned retry = 1; retry < retry_count && wait < options_.failed_interval; ++retry) wait *= 2;
  update(events,
         fmt::format("$status = '{}', $retry_count = {}, $last_error = {}, $next_attempt_at = {}",
                     failed ? "FAILED" : "PENDING", retry_count, sql_.literal(error),
                     sql_.from_now(std::min(wait, options_.failed_interval))),
         unpublished);
}

void Table::hold(std::span<const Seq> events, std::chrono::microseconds time) {
  update(events, "$next_attempt_at = " + sql_.from_now(time), unpublished);
}

void Table::adopt_failed() {
  update(select("$status = 'FAILED' AND $next_attempt_at IS NULL"), "$status = 'PENDING'", "'FAILED'");
}

Table::Backlog Table::backlog() {
  const std::string_view age = sql_.either("(extract(epoch FROM $now - $created_at) * 1000)::int8",
                                           "TIMESTAMPDIFF(MICROSECOND, $created_at, $now) DIV 1000");
  Backlog backlog;
  for (const std::string_view status : {"PENDING", "FAILED"}) {
    const Row row = connection_->query(sql_(
        "SELECT count(*), coalesce((SELECT {0} FROM $table WHERE $status = '{1}' ORDER BY $status, $seq LIMIT 1), 0) "
        "FROM $table WHERE $status = '{1}'",
        age, status));
    const auto count = static_cast<double>(number<std::int64_t>(row.at(0)));
    const std::chrono::duration<double> first_age = std::chrono::milliseconds(number<std::int64_t>(row.at(1)));
    backlog.events += count;
    if (status == "FAILED") backlog.failed = count;
    backlog.age_seconds = std::max(backlog.age_seconds, first_age.count());
  }
  return backlog;
}

// Only the first published rows are looked at, which saves every event an index on published_at.
std::size_t Table::delete_expired() {
  const std::vector<Seq> expired = seqs_of(connection_->rows(
      sql_("SELECT place FROM (SELECT $seq AS place, coalesce($published_at, $created_at) AS since FROM $table "
           "WHERE $status = 'PUBLISHED' ORDER BY $status, $seq LIMIT {}) oldest WHERE since < {}",
           max_changed_rows, sql_.from_now(-options_.retention))));
  if (!expired.empty()) connection_->query(sql_("DELETE FROM $table WHERE {}", among(expired, "'PUBLISHED'")));
  return expired.size();
}

std::vector<Row> Table::list_failed() {
  return connection_->rows(
      sql_("SELECT $id, $aggregatetype, $aggregateid, $type, $retry_count, {}, $last_error FROM $table "
           "WHERE $status = 'FAILED' ORDER BY $status, $seq LIMIT {}",
           sql_.time_text("$created_at"), max_listed));
}

std::string Table::has_id(const std::string& id) const {
  return fmt::format("$status = 'FAILED' AND {} = {}", sql_.either("$id::text", "CAST($id AS binary)"),
                     sql_.literal(id));
}

std::size_t Table::retry(const std::optional<std::string>& id) {
  const std::vector<Seq> events = select(id ? has_id(*id) : "$status = 'FAILED'");
  update(
      events,
      "$status = 'PENDING', $retry_count = 0, $next_attempt_at = CASE WHEN $next_attempt_at IS NOT NULL THEN $now END",
      "'FAILED'");
  return events.size();
}

std::size_t Table::skip(const std::string& id) {
  const std::vector<Seq> events = select(has_id(id));
  update(events, "$status = 'SKIPPED', $next_attempt_at = NULL", "'FAILED'");
  return events.size();
}

}  // namespace tidemark::outbox
