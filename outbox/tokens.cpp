#include "outbox/tokens.hpp"

#include "proxy/probe/script.hpp"
#include "routing/position_text.hpp"
#include "routing/token.hpp"

namespace tidemark::outbox {

using routing::Position;

Tokens::Tokens(Protocol protocol, Connection& connection) : connection_(connection) {
  if (protocol == Protocol::mysql) {
    const bool mariadb = connection.query("SELECT @@version LIKE '%MariaDB%'") == Row{"1"};
    database_ = mariadb ? Database::mariadb : Database::mysql;
    return;
  }
  const Row names = connection.query(
      "SELECT system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM pg_control_system()");
  origin_ = routing::postgres_origin(names.at(0), routing::parse_number(names.at(1), 16).value());
}

std::string Tokens::take() {
  routing::Floor floor;
  floor.raise({routing::no_run, routing::never,
               database_ == Database::postgres  ? postgres_position()
               : database_ == Database::mariadb ? mariadb_position()
                                                : mysql_position()});
  return routing::encode_token(floor);
}

// A commit is visible a moment before it moves from gtid_owned to gtid_executed. An owned GTID may also roll back, and
// a token that held it would seem to come from the future. So wait for the owned ones, and use gtid_executed alone.
Position Tokens::mysql_position() {
  constexpr auto commit_patience = 20ms;
  const Clock::time_point deadline = Clock::now() + commit_patience;
  const Row first = connection_.query("SELECT @@global.gtid_owned, @@global.gtid_executed");
  const auto owned = routing::parse_mysql_gtids(first.at(0));
  auto executed = routing::parse_mysql_gtids(first.at(1));
  while (owned && executed) {
    if (executed->covers(*owned)) return *executed;
    if (Clock::now() > deadline) break;
    std::this_thread::sleep_for(1ms);
    executed = routing::parse_mysql_gtids(connection_.query("SELECT @@global.gtid_executed").at(0));
  }
  return {};
}

// The binary log is written before a commit is visible.
Position Tokens::mariadb_position() {
  return routing::parse_mariadb_gtids(connection_.query("SELECT @@global.gtid_binlog_pos").at(0)).value_or(Position());
}

// Every later probe covers the flush LSN, but a commit under synchronous_commit=off may lie beyond it. Flushing first
// also means that no crash of the Source can take back an event that was sent.
Position Tokens::postgres_position() {
  Row lsns = connection_.query("SELECT pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn()");
  if (lsns.at(0) != lsns.at(1)) {
    routing::Cluster unused(0, {});
    connection_.query(std::string(make_postgres_script(unused)->flush()));
    lsns = connection_.query("SELECT pg_current_wal_flush_lsn()");
  }
  return Position::up_to(origin_, routing::parse_lsn(lsns.at(0)).value());
}

}  // namespace tidemark::outbox
