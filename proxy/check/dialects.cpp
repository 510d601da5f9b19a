#include <fmt/core.h>

#include "proxy/check/dialect.hpp"
#include "routing/position_text.hpp"

namespace tidemark::check {
namespace {

using routing::Position;
using verify::Row;

class Postgres final : public Dialect {
 public:
  std::string_view name() const override { return "PostgreSQL"; }
  std::unique_ptr<ProbeScript> script(routing::Cluster& cluster) const override {
    return make_postgres_script(cluster);
  }

  Row basics(Connection& server) const override {
    return ask(server,
               "SELECT current_setting('server_version'), current_setting('max_connections'), "
               "(SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid())",
               3);
  }

  Position reached(Connection& source) const override { return position(source, "pg_current_wal_flush_lsn()"); }
  Position shown(Connection& replica) const override { return position(replica, "pg_last_wal_replay_lsn()"); }

  void inspect_source(Connection& source, Section& section) const override {
    const Row denied = source.query(
        "SELECT oid::regprocedure, quote_ident(current_user) FROM pg_proc WHERE proname = 'pg_logical_emit_message' "
        "AND proargtypes[2] = 'text'::regtype AND NOT has_function_privilege(oid, 'execute')");
    if (denied.size() < 2) return;
    section.warning(fmt::format(
        "probes cannot make it flush its log, so reads will wait longer; run there: GRANT EXECUTE ON FUNCTION {} TO {}",
        denied[0], denied[1]));
  }

  void inspect_replica(Connection& replica, Connection& source, const Config& config, Section& section) const override {
    inspect_stream(replica, source, section);
    const Row row = ask(replica,
                        "SELECT pg_is_wal_replay_paused(), current_setting('hot_standby_feedback'), "
                        "(SELECT setting FROM pg_settings WHERE name = 'max_standby_streaming_delay'), "
                        "(SELECT setting FROM pg_settings WHERE name = 'recovery_min_apply_delay')",
                        4);
    const auto max_lag = std::chrono::duration_cast<std::chrono::milliseconds>(config.reads.policy.max_lag).count();
    if (row[0] == "t") section.error("its replay is paused; run there: SELECT pg_wal_replay_resume()");
    if (row[1] != "on") {
      section.warning("a vacuum on the Source can cancel its reads; " + alter_system("hot_standby_feedback = on"));
    }
    // -1, which does not parse, stands for no limit.
    if (routing::parse_number(row[2]).value_or(UINT64_MAX) > static_cast<std::uint64_t>(max_lag)) {
      section.warning("one long read can hold up its replay for longer than reads.max_lag; " +
                      alter_system(fmt::format("max_standby_streaming_delay = '{}ms'", max_lag / 2)));
    }
    if (row[3] != "0") {
      section.warning(fmt::format("it applies each commit {} ms late, so reads that need one cannot use it; {}", row[3],
                                  alter_system("recovery_min_apply_delay = 0")));
    }
  }

  std::string_view status_statement() const override { return "SELECT * FROM pg_stat_wal_receiver"; }
  std::string_view cure_for_divergence() const override { return "run pg_rewind, or copy it again with pg_basebackup"; }

 private:
  static std::string alter_system(std::string_view setting) {
    return fmt::format("run there: ALTER SYSTEM SET {}; SELECT pg_reload_conf()", setting);
  }

  // Timelines are left out here, and compared in inspect_stream().
  static Position position(Connection& server, std::string_view function) {
    const Row row = ask(server, fmt::format("SELECT system_identifier, {} FROM pg_control_system()", function), 2);
    return Position::up_to(routing::postgres_origin(row[0], 0), understood(routing::parse_lsn(row[1])));
  }

  // Without pg_monitor the receiver's columns are NULL; the survey reports that.
  static void inspect_stream(Connection& replica, Connection& source, Section& section) {
    const Row stream = replica.query(
        "SELECT received_tli FROM pg_stat_wal_receiver WHERE coalesce(status, 'streaming') = 'streaming'");
    if (stream.empty()) {
      return section.error("it is not streaming from any server; see its log, and there: SHOW primary_conninfo");
    }
    const auto followed = routing::parse_number(stream[0]);
    const auto current =
        understood(routing::parse_number(ask(source, "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)")[0], 16));
    if (followed && *followed != current) {
      section.error(fmt::format("it follows timeline {}, and the Source is on {}; point primary_conninfo at the Source",
                                *followed, current));
    }
  }
};

class Binlog : public Dialect {
 public:
  Row basics(Connection& server) const override {
    Row row = ask(server, "SELECT @@global.version, @@global.max_connections", 2);
    row.push_back(ask(server, "SHOW SESSION STATUS LIKE 'Ssl_cipher'", 2)[1]);
    return row;
  }

  void inspect_replica(Connection& replica, Connection& /*source*/, const Config& /*config*/,
                       Section& section) const override {
    const Row status = replica.query(std::string(status_statement()));
    if (status.size() <= applying) {
      section.warning("it has no replication channel; if nothing else feeds it, make it a Replica of the Source");
    } else if (status[receiving] == "No" || status[applying] != "Yes") {
      section.error(
          "its replication is stopped; look for an error in SHOW REPLICA STATUS, then run there: START REPLICA");
    } else if (status[receiving] != "Yes") {
      section.error("it cannot connect to its source; see Last_IO_Error in SHOW REPLICA STATUS");
    }
  }

  std::string_view status_statement() const override { return "SHOW REPLICA STATUS"; }

 private:
  // Columns of the status.
  static constexpr std::size_t receiving = 10;
  static constexpr std::size_t applying = 11;
};

class MySql final : public Binlog {
 public:
  std::string_view name() const override { return "MySQL"; }
  std::unique_ptr<ProbeScript> script(routing::Cluster& cluster) const override { return make_mysql_script(cluster); }

  Position reached(Connection& source) const override { return shown(source); }

  // A Replica can have a commit that the Source still only owns.
  Position history(Connection& source) const override {
    Position all = gtids(source, "SELECT @@global.gtid_owned");
    all.merge(shown(source));
    return all;
  }

  Position shown(Connection& replica) const override { return gtids(replica, "SELECT @@global.gtid_executed"); }

  std::string_view cure_for_divergence() const override {
    return "copy its data again; or, if they changed no data, commit an empty transaction on the Source for each GTID "
           "that the Source's gtid_executed lacks: SET gtid_next = 'GTID'; BEGIN; COMMIT; SET gtid_next = AUTOMATIC";
  }

 private:
  static Position gtids(Connection& server, const std::string& sql) {
    return understood(routing::parse_mysql_gtids(ask(server, sql)[0]));
  }
};

class MariaDb final : public Binlog {
 public:
  std::string_view name() const override { return "MariaDB"; }
  std::unique_ptr<ProbeScript> script(routing::Cluster& cluster) const override { return make_mariadb_script(cluster); }

  Position reached(Connection& source) const override { return gtids(source, "gtid_binlog_pos"); }
  Position history(Connection& source) const override { return held(source); }
  Position shown(Connection& replica) const override { return gtids(replica, "gtid_slave_pos"); }

  Position held(Connection& server) const override {
    Position all = gtids(server, "gtid_binlog_state");
    all.merge(shown(server));
    return all;
  }

  std::string_view cure_for_divergence() const override {
    return "copy its data again; or, if they changed no data and nothing replicates from it, run there: RESET MASTER";
  }

 private:
  static Position gtids(Connection& server, const std::string& variable) {
    return understood(routing::parse_mariadb_gtids(ask(server, "SELECT @@global." + variable)[0]));
  }
};

}  // namespace

const Dialect& postgres_dialect() {
  static const Postgres dialect;
  return dialect;
}

const Dialect& mysql_dialect() {
  static const MySql dialect;
  return dialect;
}

const Dialect& mariadb_dialect() {
  static const MariaDb dialect;
  return dialect;
}

}  // namespace tidemark::check
