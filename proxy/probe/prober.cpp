#include "proxy/probe/prober.hpp"

#include <algorithm>

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

using std::chrono::milliseconds;

constexpr Duration probe_interval = milliseconds(250);
constexpr Duration survey_interval = milliseconds(1000);
constexpr Duration unfit_survey_interval = milliseconds(500);
constexpr Duration reconnect_interval = milliseconds(250);
constexpr Duration name_patience = milliseconds(500);
constexpr Duration replica_answer_limit = milliseconds(1500);
// Longer, since giving a Source up stops more than giving a Replica up does.
constexpr Duration source_answer_limit = milliseconds(5000);
// For a writable server while another is too: a Source that hangs must not hold its successor up.
constexpr Duration rival_answer_limit = milliseconds(1000);
constexpr Duration unshipped_patience = milliseconds(5);
constexpr Duration shortest_gathering = std::chrono::microseconds(200);
constexpr Duration longest_gathering = milliseconds(2);
constexpr std::size_t reads_worth_a_probe = 14;

}  // namespace

Prober::Prober(Worker& worker, Monitor& monitor, ServerIndex server)
    : worker_(worker),
      monitor_(monitor),
      server_(server),
      timer_(worker.loop, [this] { consider(net::Clock::now()); }) {}

bool Prober::is_source() const { return worker_.cluster().source() == server_; }

void Prober::consider(Time now) {
  if (!worker_.setup().servers[server_].in_use) return;
  if (busy_) {
    const bool is_replica = survey_.run != routing::no_run && !survey_.writable;
    const Time limit = sent_ + (is_replica                         ? replica_answer_limit
                                : survey_.writable && !is_source() ? rival_answer_limit
                                                                   : source_answer_limit);
    if (now < limit) return timer_.set_by(limit);
    const SqlError silent = connection_error(worker_.server_name(server_) + " does not answer");
    link_->fail(silent);
    return worker_.pool(server_).server_unreachable(silent);
  }
  // A global grant reaches only new connections.
  if (!survey_.fault.empty() && now >= survey_due_ && now - connected_ > survey_interval) link_.reset();
  if (!link_) {
    if (now < answered_ + reconnect_interval) return timer_.set_by(answered_ + reconnect_interval);
    busy_ = true;
    sent_ = now;
    link_ = worker_.make_link(server_,
                              worker_.own_identity(worker_.config().probe_user.name, worker_.config().database), *this);
    timer_.set_by(now + source_answer_limit);
    return link_->connect();
  }
  ProbeScript& script = monitor_.script();
  if (!worker_.cluster().source()) {
    // The name of the configured Source may lead to its successor by now.
    const bool may_have_moved =
        worker_.setup().configured_source == server_ && !survey_.writable && now - connected_ > name_patience;
    if (may_have_moved && !worker_.address(server_).is_literal()) return reconnect();
    if (survey_.writable) survey_due_ = std::min(survey_due_, answered_ + unfit_survey_interval);
  }
  if (now >= survey_due_) return send(script.survey(link_->server_version()), now, &Prober::read_survey);
  // A writable server beside another one is not probed: neither is known to be the Source.
  if (!survey_.fault.empty() || survey_.writable != is_source()) return timer_.set_by(survey_due_);

  const Time flush = flush_at().value_or(Time::max());
  if (now >= flush) return send(script.flush(), now, &Prober::read_flush);
  const Time due = std::min(probed_ + probe_interval, wanted_at(now).value_or(Time::max()));
  if (now < due) return timer_.set_by(std::min(due, flush));
  probed_ = now;
  if (is_source()) worker_.unprobed_reads = 0;
  worker_.metrics.probe(server_);
  send(script.probe(server_, now, worker_.room.demand()), now, &Prober::read_probe);
}

std::optional<Time> Prober::wanted_at(Time now) const {
  const routing::Demand& demand = worker_.room.demand();
  if (is_source() && demand.source_after > probed_) {
    // The clients of reads that are further on are about to send the next, which can share it.
    const std::size_t under_way = worker_.waiting_reads + worker_.queueing.reads;
    const bool more_to_come =
        under_way > Queueing::few_reads && worker_.unprobed_reads < std::min(under_way, reads_worth_a_probe);
    if (!more_to_come) return now;
    return answered_ + std::clamp(4 * worker_.queueing.usual(now), shortest_gathering, longest_gathering);
  }
  const bool helps =
      demand.source_shown != routing::never && monitor_.script().helps_source_show(server_, demand.source_shown);
  if (helps && demand.source_shown > probed_) return now;
  if (!helps && !demand.replicas[server_]) return std::nullopt;
  // Asking again and again: the longer the answer has been no, the less often.
  const Duration waited = std::max(now - demand.newest_wait, worker_.cluster().lag(server_));
  return answered_ + std::min<Duration>(waited / 4, waited < milliseconds(100) ? milliseconds(1) : milliseconds(5));
}

std::optional<Time> Prober::flush_at() const {
  const Time oldest_wait = worker_.room.demand().oldest_wait;
  if (!is_source() || oldest_wait == Time::max() || flushed_ > probed_) return std::nullopt;
  const std::optional<Time> unshipped = worker_.cluster().history().unshipped_since();
  if (!unshipped) return std::nullopt;
  return std::max(std::min(oldest_wait, *unshipped), flushed_) + unshipped_patience;
}

void Prober::send(std::string_view sql, Time now, void (Prober::*read)(const QueryResult&)) {
  busy_ = true;
  sent_ = now;
  timer_.set_by(now + rival_answer_limit);
  // One that reads wait for may be held at the server.
  const bool shows_distance = !worker_.room.demand().replicas[server_];
  link_->query(sql, [this, read, shows_distance](QueryResult& result) {
    if (link_->closed()) return;
    busy_ = false;
    answered_ = net::Clock::now();
    if (shows_distance) worker_.queueing.note_probe(server_, answered_ - sent_);
    (this->*read)(result);
    monitor_.learnt();
  });
  link_->stream().flush();
}

void Prober::on_logged_in() {
  monitor_.met(*link_);
  connected_ = net::Clock::now();
  if (const std::string_view sql = monitor_.script().opening(); !sql.empty()) link_->prelude(sql);
  busy_ = false;
  survey_due_ = {};
  consider(net::Clock::now());
}

void Prober::reconnect() {
  link_.reset();
  busy_ = false;
  answered_ = {};
  failure_.clear();
  become({});
  monitor_.consider_soon();
}

void Prober::on_lost(const SqlError& why) {
  if (failure_ != why.message) log::warning("{} is down: {}", worker_.server_name(server_), why.message);
  failure_ = why.message;
  link_.reset();
  busy_ = false;
  // A connection that had been working is tried again at once.
  answered_ = survey_.run == routing::no_run ? net::Clock::now() : Time{};
  become({});
  monitor_.learnt();
}

void Prober::read_survey(const QueryResult& result) {
  std::optional<Survey> survey = monitor_.script().read_survey(server_, result);
  if (!survey) {
    return link_->fail(result.error.value_or(connection_error("the answer to a probe is not understood")));
  }
  failure_.clear();
  // A listed Replica that was merely left writable must not put the Source in doubt.
  if (survey->writable && survey->replicates && worker_.setup().configured_source != server_) {
    survey->writable = false;
    survey->fault = "it replicates but is writable; run there: SET GLOBAL read_only = ON";
  }
  survey_due_ = answered_ + (survey->fault.empty() ? survey_interval : unfit_survey_interval);

  become(std::move(*survey));
}

void Prober::read_probe(const QueryResult& result) {
  if (result.error) log::warning("a probe of {} failed: {}", worker_.server_name(server_), result.error->message);
  if (is_source()) worker_.cluster().source_inherited(survey_.past, survey_.began_at);
  if (!result.error && survey_.writable == is_source() && monitor_.script().read_probe(server_, sent_, result)) return;
  survey_due_ = {};
}

void Prober::read_flush(const QueryResult& result) {
  flushed_ = answered_;
  probed_ = {};
  // Its transaction is open and failed, so the connection is of no more use.
  if (result.error) link_->fail(*result.error);
}

void Prober::become(Survey survey) {
  const bool same = survey.run == survey_.run && survey.writable == survey_.writable && survey.fault == survey_.fault;
  survey_ = std::move(survey);
  if (same) return;
  const std::string& name = worker_.server_name(server_);
  if (!survey_.fault.empty()) {
    log::warning("{} {}: {}", survey_.writable ? "all reads stay on" : "no reads go to", name, survey_.fault);
  } else if (survey_.run != routing::no_run) {
    log::info("{} is up and {}", name, survey_.writable ? "writable" : "read-only");
  }
  probed_ = {};
  monitor_.changed(server_);
}

}  // namespace tidemark
