#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "outbox/event.hpp"
#include "outbox/source_finder.hpp"
#include "outbox/sql.hpp"

namespace tidemark::outbox {

// The outbox table, on a connection of its own. Each call may throw verify::DatabaseError.
//
// An event that has a next_attempt_at is held: it waits until then, and the other events of its key wait for it.
class Table {
 public:
  Table(const Config& config, std::size_t server, const verify::Patience& patience);

  Connection& connection() { return *connection_; }

  // Throws if the table or a column cannot be read.
  void check();
  // False if it exists.
  bool create();

  // Held events that are due, then the first events of keys that nothing holds, in order.
  std::vector<Event> fetch();
  void mark_published(std::span<const Seq> events);
  void mark_failure(std::span<const Seq> events, unsigned retry_count, std::string_view error);
  void hold(std::span<const Seq> events, std::chrono::microseconds time);
  // Makes PENDING the events that another publisher left FAILED, with no time for a next attempt.
  void adopt_failed();

  struct Backlog {
    double events = 0;
    double failed = 0;
    double age_seconds = 0;
  };
  Backlog backlog();
  // Deletes some of the rows that are past the retention time, and returns how many.
  std::size_t delete_expired();

  static constexpr std::size_t max_listed = 1000;
  // id, aggregatetype, aggregateid, type, retry_count, created_at and last_error.
  std::vector<Row> list_failed();
  // These return how many events they changed. Without an id, retry() takes every FAILED event.
  std::size_t retry(const std::optional<std::string>& id);
  std::size_t skip(const std::string& id);

 private:
  void read_events(std::string_view condition, std::vector<Event>& events, std::size_t& large_bytes);
  std::vector<Seq> select(std::string_view condition);
  std::string has_id(const std::string& id) const;
  std::string among(std::span<const Seq> events, std::string_view statuses) const;
  void update(std::span<const Seq> events, std::string_view assignments, std::string_view statuses);

  const OutboxOptions& options_;
  Sql sql_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace tidemark::outbox
