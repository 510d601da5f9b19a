#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "proxy/check/report.hpp"
#include "proxy/config/config.hpp"
#include "proxy/probe/script.hpp"
#include "proxy/verify/connection.hpp"
#include "routing/position.hpp"

namespace tidemark::check {

using verify::Connection;
using verify::DatabaseError;

// What to ask one kind of database, beyond the proxy's own survey. Methods throw DatabaseError.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;
  virtual std::unique_ptr<ProbeScript> script(routing::Cluster& cluster) const = 0;
  // Its columns: the version, max_connections, and the TLS cipher of this connection, if any.
  virtual verify::Row basics(Connection& server) const = 0;

  virtual routing::Position reached(Connection& source) const = 0;
  // All that the Source has ever had, and all that a Replica has, its own writes included.
  virtual routing::Position history(Connection& source) const { return reached(source); }
  virtual routing::Position shown(Connection& replica) const = 0;
  virtual routing::Position held(Connection& replica) const { return shown(replica); }

  virtual void inspect_source(Connection& /*source*/, Section& /*section*/) const {}
  virtual void inspect_replica(Connection& replica, Connection& source, const Config& config,
                               Section& section) const = 0;
  // The statement that shows how replication is doing, and how to mend a Replica that has diverged.
  virtual std::string_view status_statement() const = 0;
  virtual std::string_view cure_for_divergence() const = 0;
};

const Dialect& postgres_dialect();
const Dialect& mysql_dialect();
const Dialect& mariadb_dialect();

// The first row of the answer, which has at least `columns` columns.
inline verify::Row ask(Connection& server, const std::string& sql, std::size_t columns = 1) {
  verify::Row row = server.query(sql);
  if (row.size() < columns) throw DatabaseError(DatabaseError::Kind::refused, "an unexpected answer to " + sql);
  return row;
}

template <typename T>
T understood(std::optional<T> parsed) {
  if (!parsed) throw DatabaseError(DatabaseError::Kind::refused, "its answer was not understood");
  return std::move(*parsed);
}

}  // namespace tidemark::check
