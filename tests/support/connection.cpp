#include "tests/support/connection.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <future>
#include <sstream>
#include <stdexcept>

#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"

namespace tidemark::test {
namespace {

std::unique_ptr<Driver> make_driver() { return on_postgres() ? make_libpq_driver() : make_libmariadb_driver(); }

std::string describe(const Error& error) {
  return fmt::format("error {} ({}): {}", error.sqlstate, error.number, error.message);
}

}  // namespace

Database database() {
  const std::string name = environment("TIDEMARK_TEST_DATABASE");
  if (name == "mysql") return Database::mysql;
  if (name == "mariadb") return Database::mariadb;
  if (name == "postgres") return Database::postgres;
  throw std::runtime_error("set TIDEMARK_TEST_DATABASE to mysql, mariadb or postgres");
}

std::string Login::url(const std::string& host) const {
  return fmt::format("{}://{}:{}@{}:{}/{}", by_dialect("postgres", "mysql"), user, password, host, port, database);
}

bool Result::lost_connection() const {
  constexpr unsigned server_gone = 2006;
  constexpr unsigned server_lost = 2013;
  if (!error) return false;
  return error->sqlstate.empty() || error->sqlstate.starts_with("08") || error->sqlstate.starts_with("57P") ||
         error->number == server_gone || error->number == server_lost;
}

std::string Result::value(std::size_t column) const {
  if (error) throw std::runtime_error(describe(*error));
  if (rows.empty()) throw std::runtime_error("the result has no rows");
  return rows[0].at(column);
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  out << fmt::format("[{}]", fmt::join(result.columns, ", "));
  for (const Row& row : result.rows) out << fmt::format(" ({})", fmt::join(row, ", "));
  return out << ' ' << (result.error ? describe(*result.error) : fmt::format("{} affected", result.affected));
}

struct Connection::State {
  std::unique_ptr<Driver> driver = make_driver();
  int socket = -1;
  std::future<Result> pending;

  ~State() {
    // Wakes the thread of a statement that a failed test never awaited.
    if (pending.valid() && pending.wait_for(0s) != std::future_status::ready) shutdown(socket, SHUT_RDWR);
  }
};

Connection::Connection(const Login& login) : state_(std::make_unique<State>()) {
  if (const auto error = state_->driver->connect(login)) {
    throw std::runtime_error(fmt::format("cannot log in at port {}: {}", login.port, describe(*error)));
  }
  state_->socket = state_->driver->socket();
}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

std::optional<Error> Connection::refusal(const Login& login) { return make_driver()->connect(login); }

Result Connection::query(const std::string& sql) { return state_->driver->query(sql); }

Result Connection::execute(const std::string& sql, const std::vector<std::string>& parameters) {
  return state_->driver->execute(sql, parameters);
}

Result Connection::run(const std::string& sql) {
  Result result = query(sql);
  if (result.error) throw std::runtime_error(fmt::format("{:.200}: {}", sql, describe(*result.error)));
  return result;
}

void Connection::send(const std::string& sql) {
  state_->pending = std::async(std::launch::async, &Driver::query, state_->driver.get(), sql);
}

bool Connection::answered(std::chrono::milliseconds within) {
  return state_->pending.wait_for(within) == std::future_status::ready;
}

Result Connection::await() { return state_->pending.get(); }

int Connection::server_port(const std::string& table) {
  return std::stoi(value(fmt::format("SELECT {} FROM {} LIMIT 1", port_expression(), table)));
}

Route Connection::route() {
  const std::string text = value(by_dialect("SHOW tidemark.route", "SELECT @tidemark_route"));
  Route route;
  std::string address;
  if (!(std::istringstream(text) >> route.role >> address >> route.reason)) {
    throw std::runtime_error("not a route: " + text);
  }
  route.port = std::stoi(address.substr(address.rfind(':') + 1));
  return route;
}

pg_conn* Connection::libpq() { return state_->driver->libpq(); }

st_mysql* Connection::libmariadb() { return state_->driver->libmariadb(); }

}  // namespace tidemark::test
