#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <map>

#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"

namespace tidemark::test {
namespace {

std::string number_placeholders(const std::string& sql) {
  std::string numbered;
  int count = 0;
  for (const char letter : sql) numbered += letter == '?' ? fmt::format("${}", ++count) : std::string(1, letter);
  return numbered;
}

void add_part(const PGresult* part, Result& result) {
  const ExecStatusType status = PQresultStatus(part);
  if (status == PGRES_FATAL_ERROR && !result.error) {
    const char* sqlstate = PQresultErrorField(part, PG_DIAG_SQLSTATE);
    const char* message = PQresultErrorField(part, PG_DIAG_MESSAGE_PRIMARY);
    result.error = {sqlstate != nullptr ? sqlstate : "", 0, message != nullptr ? message : PQresultErrorMessage(part)};
  }
  result.affected = 0;
  if (status == PGRES_COMMAND_OK)
    result.affected = std::strtoull(PQcmdTuples(const_cast<PGresult*>(part)), nullptr, 10);
  if (status != PGRES_TUPLES_OK) return;
  result.columns.clear();
  for (int column = 0; column < PQnfields(part); ++column) result.columns.emplace_back(PQfname(part, column));
  for (int index = 0; index < PQntuples(part); ++index) {
    Row& row = result.rows.emplace_back();
    for (int column = 0; column < PQnfields(part); ++column) {
      row.emplace_back(PQgetisnull(part, index, column) != 0 ? "NULL" : PQgetvalue(part, index, column));
    }
  }
}

class LibpqDriver : public Driver {
 public:
  ~LibpqDriver() override { PQfinish(connection_); }

  std::optional<Error> connect(const Login& login) override {
    const std::string tls =
        login.tls_ca.empty() ? "disable" : fmt::format("verify-full sslrootcert='{}'", login.tls_ca);
    connection_ = PQconnectdb(
        fmt::format("host=127.0.0.1 port={} user='{}' password='{}' dbname='{}' connect_timeout={} sslmode={}",
                    login.port, login.user, login.password, login.database, patience / 1s, tls)
            .c_str());
    if (PQstatus(connection_) != CONNECTION_OK) return last_error();
    PQsetNoticeProcessor(connection_, [](void*, const char*) {}, nullptr);
    return std::nullopt;
  }

  Result query(const std::string& sql) override { return collect(PQsendQuery(connection_, sql.c_str())); }

  Result execute(const std::string& sql, const std::vector<std::string>& parameters) override {
    if (!names_.contains(sql)) {
      const std::string name = fmt::format("s{}", names_.size());
      Result prepared = collect(PQsendPrepare(connection_, name.c_str(), number_placeholders(sql).c_str(), 0, nullptr));
      if (prepared.error) return prepared;
      names_[sql] = name;
    }
    std::vector<const char*> values;
    values.reserve(parameters.size());
    for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
    return collect(PQsendQueryPrepared(connection_, names_[sql].c_str(), static_cast<int>(values.size()), values.data(),
                                       nullptr, nullptr, 0));
  }

  int socket() override { return PQsocket(connection_); }
  pg_conn* libpq() override { return connection_; }

 private:
  Error last_error() const { return {"", 0, PQerrorMessage(connection_)}; }

  // PQgetResult alone would wait for ever for a silent peer.
  bool wait_for_part() {
    while (PQisBusy(connection_) != 0) {
      pollfd readable{socket(), POLLIN, 0};
      if (poll(&readable, 1, static_cast<int>(patience.count())) == 0) return false;
      if (PQconsumeInput(connection_) == 0) break;
    }
    return true;
  }

  Result collect(int sent) {
    Result result;
    if (sent == 0) result.error = last_error();
    while (sent != 0) {
      if (!wait_for_part()) throw std::runtime_error("a statement got no answer");
      const std::unique_ptr<PGresult, decltype(&PQclear)> part(PQgetResult(connection_), PQclear);
      if (!part) break;
      const ExecStatusType status = PQresultStatus(part.get());
      if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) throw std::runtime_error("COPY needs libpq()");
      add_part(part.get(), result);
    }
    return result;
  }

  PGconn* connection_ = nullptr;
  std::map<std::string, std::string> names_;  // of prepared statements, by text
};

}  // namespace

std::unique_ptr<Driver> make_libpq_driver() { return std::make_unique<LibpqDriver>(); }

}  // namespace tidemark::test
