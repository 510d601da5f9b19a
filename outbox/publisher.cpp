#include "outbox/publisher.hpp"

#include <algorithm>

#include "outbox/envelope.hpp"
#include "proxy/observe/log.hpp"

namespace tidemark::outbox {
namespace {

// A round ends after the first, or once Kafka has been silent for the second. The next checks the lock.
constexpr auto max_round = 500ms;
constexpr auto max_silence = 100ms;
// How long an event is held that Kafka has not answered, or was not available for.
constexpr auto postponement = 2s;
constexpr auto stall_memory = 2 * postponement;
constexpr std::size_t max_late_events = 10'000;
constexpr std::size_t max_late_bytes = std::size_t{64} << 20;
constexpr std::size_t max_suspects = 100'000;

}  // namespace

Publisher::Publisher(const Config& config, Table& table, Figures& figures)
    : options_(config.outbox),
      table_(table),
      figures_(figures),
      tokens_(config.protocol, table.connection()),
      producer_(options_.kafka) {
  table_.adopt_failed();
}

bool Publisher::is_full() const { return lanes_.size() >= max_late_events || bytes_in_flight_ >= max_late_bytes; }

Clock::duration Publisher::round() {
  const Clock::time_point began = Clock::now();
  std::vector<Event> events = is_full() ? std::vector<Event>() : table_.fetch();
  const bool idle = events.empty();
  const Clock::time_point fetched = Clock::now();
  // Each answer proves the lock, since the connection never reconnects.
  if (!idle) token_ = tokens_.take();
  if (is_full()) table_.connection().query("SELECT 1");
  producer_.renew(fetched);

  start(std::move(events));
  await_outcomes();
  end_round();
  record();
  // A poll that passes over many waiting events must not keep the Source busy all the time.
  return idle ? std::max<Clock::duration>(options_.poll_interval, std::min<Clock::duration>(fetched - began, max_round))
              : Clock::duration();
}

void Publisher::start(std::vector<Event> events) {
  round_ends_ = Clock::now() + max_round;
  for (Event& event : events) {
    std::string topic = expand_topic(options_.topic, event.aggregatetype, event.type);
    Lane& lane = lanes_[topic + '/' + event.aggregateid];
    if (lane.late) {
      if (event.seq == lane.seq) postponed_.push_back(event.seq);
      continue;
    }
    lane.topic = std::move(topic);
    lane.events.push_back(std::move(event));
    if (lane.next == 0) send_next(lane);
  }
}

void Publisher::send_next(Lane& lane) {
  if (lane.next >= lane.events.size() || !producer_.may_send()) return;
  const Event& event = lane.events[lane.next++];
  const bool wrapped = options_.format == OutboxOptions::Format::envelope;
  const std::string wrapping = wrapped ? envelope(event) : "";
  const std::string& value = wrapped ? wrapping : event.payload;
  lane.in_flight = true;
  lane.seq = event.seq;
  lane.retry_count = event.retry_count;
  lane.bytes = value.size();
  lane.sent = Clock::now();
  ++awaited_;
  bytes_in_flight_ += lane.bytes;
  const bool alone = suspects_.erase(event.seq) > 0 || event.retry_count > 0;
  producer_.send({lane.topic, event.aggregateid, value, event.id, event.type, token_}, alone, &lane);
}

void Publisher::await_outcomes() {
  Clock::time_point heard = Clock::now();
  do {
    const std::vector<Outcome> outcomes = producer_.poll(awaited_ > 0 ? max_silence : 0ms);
    for (const Outcome& outcome : outcomes) settle(outcome);
    if (!outcomes.empty()) heard = Clock::now();
  } while (awaited_ > 0 && Clock::now() < std::min(heard, round_ends_) + max_silence);
}

void Publisher::settle(const Outcome& outcome) {
  Lane& lane = *static_cast<Lane*>(outcome.tag);
  lane.in_flight = false;
  bytes_in_flight_ -= lane.bytes;
  if (!lane.late) --awaited_;
  switch (outcome.kind) {
    case Outcome::Kind::acknowledged:
      published_.push_back(lane.seq);
      if (Clock::now() < round_ends_) send_next(lane);
      break;
    case Outcome::Kind::unavailable:
      log::warning("Kafka did not take events, which stay as they are: {}", outcome.error);
      stalled_until_ = Clock::now() + stall_memory;
      postponed_.push_back(lane.seq);
      break;
    case Outcome::Kind::batch_refused:
      if (suspects_.size() == max_suspects) suspects_.clear();
      suspects_.insert(lane.seq);
      due_again_.push_back(lane.seq);
      break;
    case Outcome::Kind::refused:
      log::warning("an event for topic {} failed: {}", lane.topic, outcome.error);
      failures_[{lane.retry_count + 1, outcome.error}].push_back(lane.seq);
      break;
  }
}

// Events that were not sent are read again.
void Publisher::end_round() {
  std::erase_if(lanes_, [](const auto& entry) { return !entry.second.in_flight; });
  const Clock::time_point now = Clock::now();
  for (auto& [key, lane] : lanes_) {
    if (!std::exchange(lane.late, true)) postponed_.push_back(lane.seq);
    lane.events = std::vector<Event>();
    if (now - lane.sent > postponement) stalled_until_ = std::max(stalled_until_, now + max_round);
  }
  awaited_ = 0;
  figures_.kafka_stalled = now < stalled_until_;
}

// Holds come first: an event may have been postponed and then answered in one round.
void Publisher::record() {
  table_.hold(std::exchange(postponed_, {}), postponement);
  table_.hold(std::exchange(due_again_, {}), {});
  for (const auto& [cause, events] : std::exchange(failures_, {})) {
    table_.mark_failure(events, cause.first, cause.second);
    figures_.failures_total += static_cast<double>(events.size());
  }
  table_.mark_published(published_);
  figures_.published_total += static_cast<double>(std::exchange(published_, {}).size());
}

}  // namespace tidemark::outbox
