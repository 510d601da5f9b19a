#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct pg_conn;
struct st_mysql;

namespace tidemark::test {

enum class Database : std::uint8_t { mysql, mariadb, postgres };

// The one that this process tests, from TIDEMARK_TEST_DATABASE.
Database database();
inline bool on_postgres() { return database() == Database::postgres; }
// The text for the database under test; MariaDB takes MySQL's.
inline std::string by_dialect(const std::string& postgres, const std::string& mysql) {
  return on_postgres() ? postgres : mysql;
}
// An expression for the port of the server that evaluates it.
inline std::string port_expression() { return by_dialect("inet_server_port()", "@@port"); }

// Always to 127.0.0.1.
struct Login {
  int port = 0;
  std::string user;
  std::string password;
  std::string database;
  std::string tls_ca = {};  // TLS is required and verified with this file; without it, TLS is off

  std::string url(const std::string& host = "127.0.0.1") const;
};

struct Error {
  std::string sqlstate;  // empty where libpq has none: a failed login or a lost connection
  unsigned number = 0;   // MySQL and MariaDB only
  std::string message;
  bool operator==(const Error&) const = default;
};

using Row = std::vector<std::string>;  // SQL's NULL is "NULL"

// Of several statements in one string: all their rows, and the error that ended them.
struct Result {
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::uint64_t affected = 0;  // by the last statement, if it returns no rows
  std::optional<Error> error;

  bool ok() const { return !error; }
  std::string sqlstate() const { return error ? error->sqlstate : ""; }
  // An error that says nothing of whether the statement ran.
  bool lost_connection() const;
  // Of the first row. They throw on an error or without a row.
  std::string value(std::size_t column = 0) const;
  long number(std::size_t column = 0) const { return std::stol(value(column)); }
  bool operator==(const Result&) const = default;
};
std::ostream& operator<<(std::ostream& out, const Result& result);

// What `tidemark.route` says.
struct Route {
  std::string role;  // source or replica
  int port = 0;
  std::string reason;
};

class Driver;

// A client, through libpq or libmariadb. No call blocks for longer than `patience`.
class Connection {
 public:
  explicit Connection(const Login& login);  // throws if it is refused
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  static std::optional<Error> refusal(const Login& login);

  // In the text protocol; may hold several statements.
  Result query(const std::string& sql);
  // As a prepared statement, with `?` for each parameter. Each text is prepared once per connection.
  Result execute(const std::string& sql, const std::vector<std::string>& parameters = {});

  // Like query(), but an error throws.
  Result run(const std::string& sql);
  std::string value(const std::string& sql) { return run(sql).value(); }
  long number(const std::string& sql) { return run(sql).number(); }

  // query() in the background. Make no other call than answered() before await().
  void send(const std::string& sql);
  bool answered(std::chrono::milliseconds within = {});
  Result await();

  // Of the server that runs a plain read of `table`, which must have a row.
  int server_port(const std::string& table);
  Route route();

  // For what this class does not cover. Null on the other protocol.
  pg_conn* libpq();
  st_mysql* libmariadb();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark::test
