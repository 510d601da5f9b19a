#pragma once

#include <atomic>
#include <span>
#include <string>

namespace tidemark::outbox {

// Every metric of the relay: its name after `tidemark_outbox_`, its type and its help. None has labels. The four that
// describe the table are the leader's alone, and 0 on a standby. A test holds docs/outbox.md to this list.
#define TIDEMARK_OUTBOX_METRICS(X)                                                                  \
  X(leader, Gauge, "1 if this relay holds the lock and publishes.")                                 \
  X(source_up, Gauge, "1 if this relay is connected to the Source and can read the table.")         \
  X(backlog_events, Gauge, "Events that are PENDING or FAILED.")                                    \
  X(oldest_event_age_seconds, Gauge, "The age of the first event that is PENDING or FAILED.")       \
  X(failed_events, Gauge, "Events that are FAILED.")                                                \
  X(kafka_stalled, Gauge, "1 while Kafka leaves events unanswered.")                                \
  X(published_total, Counter, "Events that Kafka acknowledged and that were marked PUBLISHED.")     \
  X(failures_total, Counter, "Attempts that failed for a cause in the event, and used up a retry.") \
  X(deleted_total, Counter, "Published rows deleted after the retention time.")                     \
  X(leaderships_total, Counter, "Times that this relay took the lock.")

// The figures of the relay's work on one server.
struct Figures {
#define TIDEMARK_FIGURE(name, type, help) std::atomic<double> name{};
  TIDEMARK_OUTBOX_METRICS(TIDEMARK_FIGURE)
#undef TIDEMARK_FIGURE
};

// In Prometheus's text format. Counters are summed. Gauges are those of `source`, and 0 if it is null.
std::string render_metrics(std::span<const Figures> servers, const Figures* source);

}  // namespace tidemark::outbox
