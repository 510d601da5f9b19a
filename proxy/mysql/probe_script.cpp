#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>

#include "proxy/mysql/replication_status.hpp"
#include "proxy/mysql/sql_text.hpp"
#include "proxy/probe/script.hpp"
#include "routing/choice.hpp"
#include "routing/hash.hpp"
#include "routing/position_text.hpp"

namespace tidemark {
namespace {

using routing::parse_number;
using routing::Position;

bool is_on(std::string_view value) { return value != "0" && value != "OFF"; }

std::string quoted_account(std::string_view account) {
  std::string quoted = "'";
  for (std::size_t index = 0; index < account.size(); ++index) {
    if (index == account.rfind('@')) {
      quoted += "'@'";
    } else {
      quoted.append(account[index] == '\'' ? 2 : 1, account[index]);
    }
  }
  return quoted + "'";
}

// What MySQL and MariaDB have in common. A survey's first row is: instance, read_only, account, log_bin, and whether
// GTIDs are on. The rows of the replication status and the binary log status follow.
class BinlogScript : public ProbeScript {
 public:
  BinlogScript(routing::Cluster& cluster, std::string_view grant)
      : cluster_(cluster), grant_(grant), servers_(routing::max_servers) {}

  std::optional<Survey> read_survey(ServerIndex server, const QueryResult& result) override {
    constexpr std::array<std::uint16_t, 2> access_denied{1227, 1045};
    const bool denied = result.error && std::ranges::contains(access_denied, result.error->number);
    if (result.at(0, 0).empty() || (result.error && !denied)) return std::nullopt;

    const mysql::ReplicationStatus status(result);
    Survey survey;
    survey.run = routing::stable_hash(result.at(0, 0));
    survey.instance = result.at(0, 0);
    survey.writable = !is_on(result.at(0, 1));
    survey.replicates = status.applies;
    Server& known = servers_[server];
    if (known.run != survey.run) known.filter.clear();
    known.run = survey.run;
    known.writable = survey.writable;
    known.note(status);
    survey.past = past(result);
    if (denied) {
      survey.fault =
          fmt::format("probes lack a grant; run: GRANT {} ON *.* TO {}", grant_, quoted_account(result.at(0, 2)));
    } else if (survey.writable && !is_on(result.at(0, 3))) {
      survey.fault = "it has no binary log; start it with log_bin";
    } else if (result.at(0, 4) != "ON") {
      survey.fault = "GTIDs are off; bring every server, one step at a time, to: SET PERSIST gtid_mode = ON";
    } else if (survey.writable && status.logs_selectively) {
      survey.fault = "it leaves writes out of its binary log; start it without binlog_do_db and binlog_ignore_db";
    } else if (!survey.writable && !known.filter.empty()) {
      survey.fault = fmt::format(
          "it {} replication by {}, so it can lack rows; run it without that, copy the data again and restart it",
          status.filter.empty() ? "has filtered" : "filters", known.filter);
    }
    return survey;
  }

  bool helps_source_show(ServerIndex server, Time /*time*/) const override { return cluster_.source() == server; }

 protected:
  // From the sixth and seventh columns: all that it has, and the first GTID that it would number itself.
  virtual Position past(const QueryResult& result) const = 0;

  // Each probe's first column is read_only. A Replica's position passes what a filter skips, so its probe asks for the
  // filters after the position.
  bool fits_survey(ServerIndex server, const QueryResult& result) {
    Server& known = servers_[server];
    known.note(mysql::ReplicationStatus(result));
    return is_on(result.at(0, 0)) != known.writable && (known.writable || known.filter.empty());
  }

  // An expression that holds a Replica's probe back until it has what reads wait for, which spares asking again and
  // again. Only the position behind it counts.
  std::string waiting(ServerIndex server, const routing::Demand& demand, std::string_view function) const {
    constexpr std::string_view limit_seconds = "0.002";
    std::string gtids;
    const Position awaited =
        demand.replicas[server] && !demand.by_position ? cluster_.next_to_show(server) : Position();
    for (const routing::Span& span : awaited.spans()) {
      if (const std::optional<std::string> gtid = last_gtid(span)) gtids += (gtids.empty() ? "" : ",") + *gtid;
    }
    return gtids.empty() ? "0" : fmt::format("{}('{}', {})", function, gtids, limit_seconds);
  }

  // None if the origin's name is not known.
  virtual std::optional<std::string> last_gtid(const routing::Span& span) const = 0;

  routing::Cluster& cluster_;

 private:
  struct Server {
    routing::RunId run = routing::no_run;
    bool writable = false;
    std::string filter;  // seen in this run: taking it away does not bring the skipped rows

    void note(const mysql::ReplicationStatus& status) {
      if (!writable && !status.filter.empty()) filter = status.filter;
    }
  };

  std::string_view grant_;
  std::vector<Server> servers_;
};

class MySqlScript final : public BinlogScript {
 public:
  explicit MySqlScript(routing::Cluster& cluster) : BinlogScript(cluster, "REPLICATION CLIENT") {}

  std::string survey(std::string_view version) const override {
    const bool old_names = version.starts_with("8.0.") || version.starts_with("8.1.");
    return fmt::format(
        "SELECT {}, @@global.read_only, CURRENT_USER(), @@global.log_bin, @@global.gtid_mode, "
        "@@global.gtid_executed, CONCAT(@@global.server_uuid, ':1'); SHOW REPLICA STATUS; "
        "SHOW {} STATUS",
        mysql::instance_sql, old_names ? "MASTER" : "BINARY LOG");
  }

  std::optional<Survey> read_survey(ServerIndex server, const QueryResult& result) override {
    const std::string_view own = result.at(0, 6);
    uuids_[server] = own.substr(0, own.find_first_not_of("0123456789abcdef-"));
    return BinlogScript::read_survey(server, result);
  }

  // A commit is owned from before it is shipped until after it is visible, and executed from then on. The list is
  // evaluated in order, so none slips between the two.
  std::string probe(ServerIndex server, Time /*now*/, const routing::Demand& demand) override {
    if (cluster_.source() == server) return "SELECT @@global.read_only, @@global.gtid_owned, @@global.gtid_executed";
    return fmt::format("SELECT @@global.read_only, {}, @@global.gtid_executed; SHOW REPLICA STATUS",
                       waiting(server, demand, "WAIT_FOR_EXECUTED_GTID_SET"));
  }

  bool read_probe(ServerIndex server, Time sent, const QueryResult& result) override {
    const std::optional<Position> executed = routing::parse_mysql_gtids(result.at(0, 2));
    if (!executed || !fits_survey(server, result)) return false;
    if (cluster_.source() == server) {
      std::optional<Position> reached = routing::parse_mysql_gtids(result.at(0, 1));
      if (!reached) return false;
      reached->merge(*executed);
      cluster_.source_reached(sent, *reached, *reached);
    }
    cluster_.server_showed(server, sent, *executed);
    return true;
  }

 private:
  Position past(const QueryResult& result) const override {
    return routing::parse_mysql_gtids(result.at(0, 5))
        .value_or(Position())
        .without_origins_of(routing::parse_mysql_gtids(result.at(0, 6)).value_or(Position()));
  }

  std::optional<std::string> last_gtid(const routing::Span& span) const override {
    const std::optional<ServerIndex> source = cluster_.source();
    if (!source || span.origin != routing::stable_hash(uuids_[*source])) return std::nullopt;
    return fmt::format("{}:{}", uuids_[*source], span.last);
  }

  std::array<std::string, routing::max_servers> uuids_;
};

class MariaDbScript final : public BinlogScript {
 public:
  explicit MariaDbScript(routing::Cluster& cluster) : BinlogScript(cluster, "BINLOG MONITOR, SLAVE MONITOR") {}

  std::string survey(std::string_view /*version*/) const override {
    return fmt::format(
        "SELECT {}, @@global.read_only, CURRENT_USER(), @@global.log_bin, 'ON', "
        "CONCAT_WS(',', NULLIF(@@global.gtid_binlog_state, ''), NULLIF(@@global.gtid_slave_pos, '')), "
        "@@global.server_id; SHOW ALL SLAVES STATUS; SHOW MASTER STATUS",
        mysql::instance_sql);
  }

  std::optional<Survey> read_survey(ServerIndex server, const QueryResult& result) override {
    std::optional<Survey> survey = BinlogScript::read_survey(server, result);
    if (!survey || !survey->writable) return survey;

    if (std::exchange(source_run_, survey->run) != survey->run) unseen_.clear();
    return survey;
  }

  // The binary log is written before commits become visible. binlog_snapshot_* says how far they have.
  std::string probe(ServerIndex server, Time /*now*/, const routing::Demand& demand) override {
    if (cluster_.source() != server) {
      return fmt::format("SELECT @@global.read_only, {}, @@global.gtid_slave_pos; SHOW ALL SLAVES STATUS",
                         waiting(server, demand, "MASTER_GTID_WAIT"));
    }
    if (demand.source_shown == routing::never)
      return "SELECT @@global.read_only, @@global.gtid_binlog_pos, @@global.gtid_slave_pos";
    return "SELECT @@global.read_only, @@global.gtid_binlog_pos, @@global.gtid_slave_pos; SHOW MASTER STATUS; "
           "SHOW STATUS LIKE 'binlog_snapshot_%'";
  }

  bool read_probe(ServerIndex server, Time sent, const QueryResult& result) override {
    const bool is_source = cluster_.source() == server;
    std::optional<Position> position = routing::parse_mariadb_gtids(result.at(0, is_source ? 1 : 2));
    if (!position || !fits_survey(server, result)) return false;
    if (!is_source) {
      cluster_.server_showed(server, sent, *position);
      return true;
    }
    position = with_applied(*position, routing::parse_mariadb_gtids(result.at(0, 2)).value_or(Position()));
    cluster_.source_reached(sent, *position, *position);
    if (result.rows.size() == 1) return true;

    const std::optional<Offset> written = offset(result.at(1, 0), result.at(1, 1));
    const std::optional<Offset> visible = offset(result.at(2, 1), result.at(3, 1));
    if (!written || !visible) return false;
    if (unseen_.size() == max_unseen) unseen_.pop_back();
    unseen_.push_back({*written, sent, std::move(*position)});
    for (; !unseen_.empty() && unseen_.front().end <= *visible; unseen_.pop_front()) {
      cluster_.server_showed(server, sent, unseen_.front().position);
      cluster_.source_caught_up_to(unseen_.front().sent);
    }
    return true;
  }

 private:
  using Offset = std::pair<std::uint64_t, std::uint64_t>;  // the file's number, and a place in it

  struct Unseen {
    Offset end;
    Time sent;
    Position position;
  };

  static constexpr std::size_t max_unseen = 16;

  static std::optional<Offset> offset(std::string_view file, std::string_view place) {
    const auto number = parse_number(file.substr(file.rfind('.') + 1));
    const auto bytes = parse_number(place);
    return number && bytes ? std::optional(Offset(*number, *bytes)) : std::nullopt;
  }

  Position past(const QueryResult& result) const override {
    std::vector<routing::Span> spans = routing::parse_mariadb_gtids(result.at(0, 5)).value_or(Position()).spans();
    // Its own id counts as past while another has written the domain since, as after a fail-back.
    const std::vector<routing::Span> all = spans;
    std::erase_if(spans, [&, own = parse_number(result.at(0, 6))](const routing::Span& span) {
      const auto later = [&](const routing::Span& other) {
        return other.origin >> 32 == span.origin >> 32 && other.last > span.last;
      };
      return (span.origin & UINT32_MAX) == own && std::ranges::none_of(all, later);
    });
    return Position(std::move(spans));
  }

  std::optional<std::string> last_gtid(const routing::Span& span) const override {
    return fmt::format("{}-{}-{}", span.origin >> 32, span.origin & UINT32_MAX, span.last);
  }

  // A promoted Replica has not logged what it applied, unless log_slave_updates is on.
  static Position with_applied(const Position& logged, const Position& applied) {
    std::vector<routing::Span> spans = logged.spans();
    for (const routing::Span& span : applied.spans()) {
      const auto same_domain = std::ranges::find_if(
          spans, [&](const routing::Span& other) { return other.origin >> 32 == span.origin >> 32; });
      if (same_domain == spans.end()) {
        spans.push_back(span);
      } else if (same_domain->last < span.last) {
        *same_domain = span;
      }
    }
    return Position(std::move(spans));
  }

  std::deque<Unseen> unseen_;
  routing::RunId source_run_ = routing::no_run;
};

}  // namespace

std::unique_ptr<ProbeScript> make_mysql_script(routing::Cluster& cluster) {
  return std::make_unique<MySqlScript>(cluster);
}

std::unique_ptr<ProbeScript> make_mariadb_script(routing::Cluster& cluster) {
  return std::make_unique<MariaDbScript>(cluster);
}

}  // namespace tidemark
