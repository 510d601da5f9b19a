#include "outbox/lock.hpp"

#include <cstdint>

#include "routing/hash.hpp"

namespace tidemark::outbox {
namespace {

constexpr std::int32_t advisory_class = 0x746d6f62;  // "tmob"

}  // namespace

// The key comes from the table's full name, so relays agree on it however they spell the table.
Lock::Lock(const Config& config, Connection& connection) : sql_(config) {
  const std::string& table = config.outbox.table;
  if (sql_.postgres()) {
    const Row names =
        connection.query(sql_("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                              "WHERE c.oid = {}::regclass",
                              sql_.literal(sql_("$table"))));
    key_ = std::to_string(routing::stable_hash(names.at(0) + "." + names.at(1)) & INT32_MAX);
  } else {
    const std::string name = !table.contains('.') ? config.database + "." + table : table;
    key_ = fmt::format("'tidemark_outbox_{:016x}'", routing::stable_hash(name));
  }
}

bool Lock::is_free(Connection& connection) const {
  if (!sql_.postgres()) return connection.query(sql_("SELECT IS_FREE_LOCK({})", key_)) == Row{"1"};
  return connection
      .query(sql_("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = {} AND objid = {} AND objsubid = 2 "
                  "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
                  advisory_class, key_))
      .empty();
}

// Both kinds of lock can be had on a Replica too.
bool Lock::take(Connection& connection) const {
  if (sql_.postgres()) {
    // PostgreSQL 13 lacks idle_session_timeout, and notices only a host that is gone.
    connection.query(
        sql_("SELECT set_config(name, '{}s', false) FROM pg_settings "
             "WHERE name IN ('idle_session_timeout', 'tcp_user_timeout') OR name ~ '^tcp_keepalives_i'",
             lease.count()));
    return connection.query(sql_("SELECT NOT pg_is_in_recovery() AND pg_try_advisory_lock({}, {})", advisory_class,
                                 key_)) == Row{"t"};
  }
  connection.query(sql_("SET wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}", lease.count()));
  return connection.query(sql_("SELECT @@global.read_only IN ('0', 'OFF') AND GET_LOCK({}, 0)", key_)) == Row{"1"};
}

}  // namespace tidemark::outbox
