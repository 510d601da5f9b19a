#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// This header is also compiled as C++17: see CMakeLists.txt.
namespace tidemark {
struct DatabaseUrl;
}

namespace tidemark::verify {

constexpr std::chrono::seconds answer_limit{30};

struct Patience {
  std::chrono::seconds connect{10};            // on PostgreSQL also for a host that stops acknowledging packets
  std::chrono::seconds answer = answer_limit;  // MySQL and MariaDB only
};

class DatabaseError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t { refused, no_table, disconnected };

  DatabaseError(Kind what_kind, const std::string& message) : std::runtime_error(message), kind(what_kind) {}
  Kind kind;
};

using Row = std::vector<std::string>;  // NULL is the empty string

// One connection in autocommit mode, for one thread at a time. It never reconnects. Each call may throw
// DatabaseError. A single Row is the first of the result, and empty if there is none.
class Connection {
 public:
  enum class Reuse : std::uint8_t { once, keep };

  virtual ~Connection() = default;
  virtual std::vector<Row> rows(const std::string& sql) = 0;
  Row query(const std::string& sql) { return first(rows(sql)); }
  // MySQL and MariaDB: the column names of the last answer to rows().
  virtual Row columns() const { return {}; }
  // Runs a statement with one parameter, written ? or $1, through the protocol's prepared statements.
  virtual Row execute(const std::string& sql, const std::string& parameter, Reuse reuse) = 0;

 protected:
  static Row first(std::vector<Row> all) { return all.empty() ? Row{} : std::move(all.front()); }
};

std::unique_ptr<Connection> connect(const DatabaseUrl& url, const Patience& patience = {});
std::unique_ptr<Connection> connect_mysql(const DatabaseUrl& url, const Patience& patience);
std::unique_ptr<Connection> connect_postgres(const std::string& conninfo);

}  // namespace tidemark::verify
