#include <fmt/core.h>

#include <algorithm>

#include "proxy/postgres/source_visibility.hpp"
#include "proxy/postgres/sql_text.hpp"
#include "proxy/probe/script.hpp"
#include "routing/choice.hpp"
#include "routing/hash.hpp"
#include "routing/position_text.hpp"

namespace tidemark {
namespace {

using routing::parse_lsn;
using routing::parse_number;
using routing::Position;

class PostgresScript final : public ProbeScript {
 public:
  explicit PostgresScript(routing::Cluster& cluster)
      : cluster_(cluster), servers_(routing::max_servers), visibility_(cluster) {}

  // Planning a probe would cost more than running it. The order matters: age() counts the transactions that began
  // before it was called and are past the snapshot's xmax.
  std::string_view opening() const override {
    return "PREPARE source AS SELECT pg_current_snapshot(), pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn(), "
           "age(pg_snapshot_xmax(pg_current_snapshot())::xid); "
           "PREPARE replica AS SELECT pg_is_in_recovery(), pg_last_wal_replay_lsn(), "
           "(pg_stat_get_wal_receiver()).received_tli";
  }

  // The checkpointer tells runs apart: it starts anew when a backend crashes, and the postmaster does not.
  std::string survey(std::string_view /*version*/) const override {
    return fmt::format(
        "SELECT {}, pg_is_in_recovery(), pg_has_role('pg_read_all_stats', 'usage'), quote_ident(current_user), "
        "(SELECT system_identifier FROM pg_control_system()), "
        "(SELECT extract(epoch FROM backend_start) FROM pg_stat_get_activity(NULL) WHERE backend_type = "
        "'checkpointer'), "
        "CASE WHEN pg_is_in_recovery() THEN to_hex(greatest((SELECT timeline_id FROM pg_control_checkpoint()), "
        "(SELECT min_recovery_end_timeline FROM pg_control_recovery()))) "
        "ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END, wal_block_size, bytes_per_wal_segment, "
        "pg_last_wal_replay_lsn() "
        "FROM pg_control_init()",
        postgres::instance_sql);
  }

  std::optional<Survey> read_survey(ServerIndex server, const QueryResult& result) override {
    const auto timeline = parse_number(result.at(0, 6), 16);
    const auto page = parse_number(result.at(0, 7));
    const auto segment = parse_number(result.at(0, 8));
    if (!timeline || page.value_or(0) == 0 || segment.value_or(0) == 0) return std::nullopt;
    Survey survey;
    survey.run = routing::stable_hash(result.at(0, 5), routing::stable_hash(result.at(0, 0)));
    survey.instance = result.at(0, 0);
    survey.writable = result.at(0, 1) == "f";
    if (result.at(0, 2) != "t") {
      survey.fault = fmt::format("probes lack a grant; run on the Source: GRANT pg_monitor TO {}", result.at(0, 3));
    }
    Server& known = servers_[server];
    const bool same = known.run == survey.run && known.writable == survey.writable;
    known = {survey.run,
             survey.writable,
             std::string(result.at(0, 4)),
             same ? std::max(known.timeline, *timeline) : *timeline,
             *page,
             *segment};
    visibility_.forget_question(server);
    if (survey.writable) add_past(known, parse_lsn(result.at(0, 9)), survey);
    return survey;
  }

  bool helps_source_show(ServerIndex server, Time time) const override {
    return cluster_.source() == server || visibility_.wants_to_ask(server, time);
  }

  std::string probe(ServerIndex server, Time now, const routing::Demand& demand) override {
    const bool proving = demand.source_shown != routing::never;
    if (cluster_.source() == server) {
      std::string sql = "EXECUTE source";
      asked_for_committers_ = proving && visibility_.wants_committers(now);
      if (asked_for_committers_) sql.append("; ").append(postgres::SourceVisibility::committers_sql());
      return sql;
    }
    std::string sql = "EXECUTE replica";
    if (proving && visibility_.wants_to_ask(server, demand.source_shown))
      sql.append("; ").append(visibility_.question(server, now));
    return sql;
  }

  bool read_probe(ServerIndex server, Time sent, const QueryResult& result) override {
    return cluster_.source() == server ? read_source(server, sent, result) : read_replica(server, sent, result);
  }

  // The message gives the commit something to flush. It is rolled back, so logical decoding never sees it.
  std::string_view flush() const override {
    return "BEGIN; SET LOCAL synchronous_commit = local; SAVEPOINT flush; "
           "SELECT pg_logical_emit_message(true, 'tidemark', ''); ROLLBACK TO flush; COMMIT";
  }

 private:
  struct Server {
    routing::RunId run = routing::no_run;
    bool writable = false;
    std::string system_id;
    std::uint64_t timeline = 0;
    std::uint64_t page_size = 1;
    std::uint64_t segment_size = 1;

    Position at(std::uint64_t lsn) const { return Position::up_to(routing::postgres_origin(system_id, timeline), lsn); }
  };

  // `recovered` is where recovery ended, at a promotion or after a crash. A clean restart forgets it, and then no loss
  // can be proved.
  static void add_past(const Server& source, std::optional<std::uint64_t> recovered, Survey& survey) {
    constexpr std::uint64_t remembered_timelines = 64;
    std::vector<routing::Span> past;
    for (std::uint64_t back = 1; back < source.timeline && back <= remembered_timelines; ++back) {
      past.push_back(
          {routing::postgres_origin(source.system_id, source.timeline - back), 1, recovered.value_or(UINT64_MAX)});
    }
    survey.past = Position(std::move(past));
    if (recovered) survey.began_at = source.at(*recovered);
  }

  // At the start of a page the insert LSN points past the page's header, where replay never stops.
  static std::uint64_t before_header(const Server& source, std::uint64_t lsn) {
    constexpr std::uint64_t page_header = 24;
    constexpr std::uint64_t segment_header = 40;
    if (lsn % source.segment_size == segment_header) return lsn - segment_header;
    return lsn % source.page_size == page_header ? lsn - page_header : lsn;
  }

  // The flush LSN misses asynchronous commits. The insert LSN has them, but also moves with work that nobody can see
  // yet, so it counts only as it stood when the current snapshot was first seen.
  bool read_source(ServerIndex server, Time sent, const QueryResult& result) {
    auto snapshot = postgres::XidSnapshot::parse(result.at(0, 0));
    const auto flushed = parse_lsn(result.at(0, 1));
    const auto inserted = parse_lsn(result.at(0, 2));
    if (!snapshot || !flushed || !inserted) return false;
    const Server& source = servers_[server];
    if (std::exchange(source_run_, source.run) != source.run) {
      snapshot_.clear();
      visibility_.source_restarted();
    }
    if (snapshot_ != result.at(0, 0)) {
      snapshot_ = result.at(0, 0);
      inserted_at_snapshot_ = before_header(source, *inserted);
    }
    const Position reached = source.at(std::max(*flushed, inserted_at_snapshot_));
    // A flush can stop at a page's end, inside a record that no Replica can replay until the rest follows.
    const bool cut = *flushed % source.page_size == 0 && before_header(source, *inserted) > *flushed;
    cluster_.source_numbered(source.at(*inserted));
    cluster_.source_reached(sent, reached, source.at(cut ? *flushed - 1 : *flushed));
    if (snapshot->running.empty() && result.at(0, 3) == "0") cluster_.server_showed(server, sent, reached);
    visibility_.source_answered(sent, std::move(*snapshot));
    if (asked_for_committers_) visibility_.committers_answered(sent, result, 1);
    return true;
  }

  bool read_replica(ServerIndex server, Time sent, const QueryResult& result) {
    const auto replayed = parse_lsn(result.at(0, 1));
    if (result.at(0, 0) != "t" || !replayed) return false;
    Server& replica = servers_[server];
    replica.timeline = std::max(replica.timeline, parse_number(result.at(0, 2)).value_or(0));
    const Position shown = replica.at(*replayed);
    cluster_.server_showed(server, sent, shown);
    return result.rows.size() == 1 || visibility_.replica_answered(server, sent, shown, result.at(1, 0));
  }

  routing::Cluster& cluster_;
  std::vector<Server> servers_;
  postgres::SourceVisibility visibility_;
  routing::RunId source_run_ = routing::no_run;
  std::string snapshot_;
  std::uint64_t inserted_at_snapshot_ = 0;
  bool asked_for_committers_ = false;
};

}  // namespace

std::unique_ptr<ProbeScript> make_postgres_script(routing::Cluster& cluster) {
  return std::make_unique<PostgresScript>(cluster);
}

}  // namespace tidemark
