#include <cppconn/driver.h>
#include <cppconn/exception.h>
#include <cppconn/prepared_statement.h>
#include <cppconn/resultset.h>
#include <cppconn/statement.h>

#include <unordered_map>

#include "proxy/config/url.hpp"
#include "proxy/verify/connection.hpp"

namespace tidemark::verify {
namespace {

sql::ConnectOptionsMap connect_options(const DatabaseUrl& url, const Patience& patience) {
  using Mode = net::ConnectTls::Mode;
  sql::ConnectOptionsMap options;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) options[name] = sql::SQLString(value);
  };
  add("hostName", (url.address.is_unix() ? "unix://" : "tcp://") + url.address.text());
  add("userName", url.user);
  add("password", url.password);
  add("schema", url.database);
  add("sslCA", url.tls.ca_file);
  add("sslCert", url.tls.cert_file);
  add("sslKey", url.tls.key_file);
  if (url.tls.mode >= Mode::require) options["sslEnforce"] = true;
  if (url.tls.mode >= Mode::verify_ca) options["sslVerify"] = true;
  options["OPT_CONNECT_TIMEOUT"] = static_cast<int>(patience.connect.count());
  options["OPT_READ_TIMEOUT"] = static_cast<int>(patience.answer.count());
  return options;
}

DatabaseError translate(const sql::SQLException& error) {
  using Kind = DatabaseError::Kind;
  constexpr int no_such_table = 1146;
  constexpr int first_client_error = 2000;
  constexpr int last_client_error = 2999;
  const int number = error.getErrorCode();
  if (number == no_such_table) return {Kind::no_table, error.what()};
  const bool lost =
      (number >= first_client_error && number <= last_client_error) || error.getSQLState().starts_with("08");
  return {lost ? Kind::disconnected : Kind::refused, error.what()};
}

std::vector<Row> all_rows(sql::Statement& statement, Row* names = nullptr) {
  const std::unique_ptr<sql::ResultSet> result(statement.getResultSet());
  std::vector<Row> rows;
  const unsigned columns = result->getMetaData()->getColumnCount();
  for (unsigned column = 1; names != nullptr && column <= columns; ++column)
    names->push_back(result->getMetaData()->getColumnLabel(column).asStdString());
  while (result->next()) {
    Row& row = rows.emplace_back();
    row.reserve(columns);
    for (unsigned column = 1; column <= columns; ++column) row.push_back(result->getString(column).asStdString());
  }
  return rows;
}

class MysqlConnection : public Connection {
 public:
  explicit MysqlConnection(sql::Connection* connection) : connection_(connection) {}

  std::vector<Row> rows(const std::string& text) override try {
    const std::unique_ptr<sql::Statement> statement(connection_->createStatement());
    columns_.clear();
    return statement->execute(text) ? all_rows(*statement, &columns_) : std::vector<Row>{};
  } catch (const sql::SQLException& error) {
    throw translate(error);
  }

  Row columns() const override { return columns_; }

  Row execute(const std::string& text, const std::string& parameter, Reuse reuse) override try {
    std::unique_ptr<sql::PreparedStatement> once;
    auto& statement = reuse == Reuse::keep ? kept_[text] : once;
    if (!statement) statement.reset(connection_->prepareStatement(text));
    statement->setString(1, parameter);
    return statement->execute() ? first(all_rows(*statement)) : Row{};
  } catch (const sql::SQLException& error) {
    throw translate(error);
  }

 private:
  std::unique_ptr<sql::Connection> connection_;
  Row columns_;
  std::unordered_map<std::string, std::unique_ptr<sql::PreparedStatement>> kept_;
};

}  // namespace

std::unique_ptr<Connection> connect_mysql(const DatabaseUrl& url, const Patience& patience) {
  static sql::Driver* const driver = get_driver_instance();  // whose first call is not thread-safe
  try {
    auto options = connect_options(url, patience);
    return std::make_unique<MysqlConnection>(driver->connect(options));
  } catch (const sql::SQLException& error) {
    throw DatabaseError(DatabaseError::Kind::disconnected, error.what());
  }
}

}  // namespace tidemark::verify
