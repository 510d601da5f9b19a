#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "outbox/metrics.hpp"
#include "outbox/producer.hpp"
#include "outbox/table.hpp"
#include "outbox/tokens.hpp"

namespace tidemark::outbox {

// The leader's work, in rounds: read a batch, send it, record the outcomes.
//
// A key has one event in flight at a time, so no failure, and no former leader, can put its events out of order. An
// event that Kafka has not answered by the end of its round stays in flight and is held in the table, so that later
// rounds pass over its key.
class Publisher {
 public:
  // The table's connection holds the lock.
  Publisher(const Config& config, Table& table, Figures& figures);

  // Returns how long to wait before the next. Throws if the lock or the producer is lost.
  Clock::duration round();

 private:
  struct Lane {
    std::string topic;
    std::vector<Event> events;  // this round's
    std::size_t next = 0;
    bool in_flight = false;
    bool late = false;  // in flight since an earlier round
    Seq seq = 0;        // these four are of the event in flight
    unsigned retry_count = 0;
    std::size_t bytes = 0;
    Clock::time_point sent;
  };

  bool is_full() const;
  void start(std::vector<Event> events);
  void send_next(Lane& lane);
  void settle(const Outcome& outcome);
  void await_outcomes();
  void end_round();
  void record();

  const OutboxOptions& options_;
  Table& table_;
  Figures& figures_;
  Tokens tokens_;
  std::unordered_map<std::string, Lane> lanes_;  // by topic and key
  std::unordered_set<Seq> suspects_;             // were in a record batch that was refused
  Producer producer_;
  std::string token_;
  Clock::time_point round_ends_;
  Clock::time_point stalled_until_;
  std::size_t awaited_ = 0;  // in flight and not late
  std::size_t bytes_in_flight_ = 0;

  // What the table has yet to be told.
  std::vector<Seq> published_;
  std::vector<Seq> postponed_;
  std::vector<Seq> due_again_;
  std::map<std::pair<unsigned, std::string_view>, std::vector<Seq>> failures_;  // by retry_count and error
};

}  // namespace tidemark::outbox
