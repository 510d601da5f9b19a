#include "proxy/postgres/source_visibility.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "routing/position_text.hpp"

namespace tidemark::postgres {
namespace {

using routing::parse_number;
using routing::take_field;

constexpr Duration answer_patience = std::chrono::milliseconds(20);
// Between shipping a commit and showing it, a backend that waits for nothing needs microseconds. One that has been
// seen running for this long is still in its statement.
constexpr Duration running_patience = std::chrono::milliseconds(250);

std::optional<std::vector<std::uint64_t>> parse_list(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  while (!text.empty()) {
    const auto number = parse_number(take_field(text, ','));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace

std::optional<XidSnapshot> XidSnapshot::parse(std::string_view text) {
  take_field(text, ':');
  const auto xmax = parse_number(take_field(text, ':'));
  auto running = parse_list(text);
  if (!xmax || !running) return std::nullopt;
  return XidSnapshot{*xmax, std::move(*running)};
}

bool XidSnapshot::shows(std::uint64_t committed) const {
  return committed < xmax && !std::ranges::binary_search(running, committed);
}

void SourceVisibility::source_restarted() {
  snapshot_.reset();
  replicas_.assign(replicas_.size(), {});
  committers_.clear();
}

void SourceVisibility::source_answered(Time sent, XidSnapshot snapshot) {
  snapshot_ = std::move(snapshot);
  settle(sent);
}

bool SourceVisibility::wants_to_ask(ServerIndex replica, Time time) const {
  return snapshot_ && cluster_.serves(replica) && !replicas_[replica].unseen && replicas_[replica].cleared < time;
}

std::string SourceVisibility::question(ServerIndex replica, Time now) {
  replicas_[replica].asked = now;
  // pg_xact_status() fails for a transaction that the Replica has not heard of, hence the CASE.
  return fmt::format(
      "SELECT string_agg(x::text, ',') FROM (SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8) own (xmax), "
      "LATERAL (SELECT unnest('{{{}}}'::int8[]) UNION ALL SELECT generate_series({}, xmax - 1)) unfinished (x) "
      "WHERE CASE WHEN x < xmax THEN pg_xact_status(x::text::xid8) = 'committed' END",
      fmt::join(snapshot_->running, ","), snapshot_->xmax);
}

bool SourceVisibility::replica_answered(ServerIndex replica, Time sent, const routing::Position& shown,
                                        std::string_view committed) {
  auto xids = parse_list(committed);
  // A question that was put before the Source restarted is about another history.
  if (xids && replicas_[replica].asked) replicas_[replica].unseen = {sent, shown, std::move(*xids)};
  forget_question(replica);
  settle(sent);
  return xids.has_value();
}

bool SourceVisibility::is_silent(ServerIndex replica, Time now) const {
  const std::optional<Time>& asked = replicas_[replica].asked;
  if (!cluster_.serves(replica)) return true;
  if (replicas_[replica].unseen) return false;
  // It may be stuck in a probe that held no question.
  return asked ? now - *asked > answer_patience
               : now - cluster_.probed_at(replica) > running_patience + answer_patience;
}

bool SourceVisibility::wants_committers(Time now) const {
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    if (cluster_.source() != server && cluster_.is_listed(server) && is_silent(server, now)) return true;
  }
  return false;
}

// COMMIT PREPARED commits a transaction that is not its own backend's.
std::string_view SourceVisibility::committers_sql() {
  return "SELECT concat_ws(' ', pid, backend_xid, query_start), wait_event IS NOT NULL FROM pg_stat_get_activity(NULL) "
         "WHERE (backend_xid IS NOT NULL OR query ~* 'commit\\s+prepared') AND pid <> pg_backend_pid() "
         "AND coalesce(state, '') NOT LIKE 'idle%' AND coalesce(wait_event_type, '') NOT IN ('Lock', 'Client') "
         "AND coalesce(wait_event, '') !~ '^(PgSleep|DataFile|BufFile|Buffile|Copy)'";
}

void SourceVisibility::committers_answered(Time sent, const QueryResult& result, std::size_t first) {
  const auto cleared_until = [&](Time time) {
    for (ServerIndex server = 0; server < cluster_.size(); ++server) {
      if (is_silent(server, sent)) replicas_[server].cleared = std::max(replicas_[server].cleared, time);
    }
  };
  const auto out_of_doubt = [&](Committer& committer) {
    for (std::size_t row = first; row < result.rows.size(); ++row) {
      if (result.at(row, 0) != committer.key) continue;
      if (result.at(row, 1) == "t") committer.running_since = sent;
      return sent - committer.running_since > running_patience;
    }
    return true;
  };
  if (!committers_.empty()) {
    std::vector<Committer> in_doubt;
    for (Committer& committer : committers_) {
      if (!out_of_doubt(committer)) in_doubt.push_back(std::move(committer));
    }
    committers_ = std::move(in_doubt);
    if (!committers_.empty()) return;
    cleared_until(committers_sent_);
  }
  committers_sent_ = sent;
  for (std::size_t row = first; row < result.rows.size(); ++row)
    committers_.push_back({std::string(result.at(row, 0)), sent});
  if (committers_.empty()) cleared_until(sent);
  settle(sent);
}

void SourceVisibility::settle(Time now) {
  const std::optional<ServerIndex> source = cluster_.source();
  if (!source || !snapshot_) return;
  Time all_cleared = Time::max();
  for (ServerIndex server = 0; server < cluster_.size(); ++server) {
    if (server == source || !cluster_.is_listed(server)) continue;
    Replica& replica = replicas_[server];
    if (replica.unseen && std::all_of(replica.unseen->committed.begin(), replica.unseen->committed.end(),
                                      [&](std::uint64_t xid) { return snapshot_->shows(xid); })) {
      replica.cleared = std::max(replica.cleared, replica.unseen->sent);
      // It also speaks for every Replica that was no further.
      cluster_.server_showed(*source, now, replica.unseen->shown);
      replica.unseen.reset();
    }
    all_cleared = std::min(all_cleared, replica.cleared);
  }
  if (all_cleared != Time::max()) cluster_.source_caught_up_to(all_cleared);
}

}  // namespace tidemark::postgres
