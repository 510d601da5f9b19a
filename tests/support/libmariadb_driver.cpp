#include <mysql.h>

#include <map>

#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"

namespace tidemark::test {
namespace {

using Rows = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

std::vector<std::string> column_names(MYSQL_RES* rows) {
  std::vector<std::string> names;
  while (const MYSQL_FIELD* field = mysql_fetch_field(rows)) names.emplace_back(field->name);
  return names;
}

void add_text_rows(MYSQL_RES* rows, Result& result) {
  result.columns = column_names(rows);
  while (MYSQL_ROW values = mysql_fetch_row(rows)) {
    const unsigned long* lengths = mysql_fetch_lengths(rows);
    Row& row = result.rows.emplace_back();
    for (std::size_t column = 0; column < result.columns.size(); ++column) {
      row.push_back(values[column] != nullptr ? std::string(values[column], lengths[column]) : "NULL");
    }
  }
}

MYSQL_BIND bind_text(const std::string& text) {
  MYSQL_BIND bind{};
  bind.buffer_type = MYSQL_TYPE_STRING;
  bind.buffer = const_cast<char*>(text.data());
  bind.buffer_length = text.size();
  return bind;
}

// Columns are bound to small buffers, and a longer value is fetched again once its length is known.
void add_binary_rows(MYSQL_STMT* statement, Result& result) {
  constexpr std::size_t usual_size = 512;
  result.columns = column_names(Rows(mysql_stmt_result_metadata(statement), mysql_free_result).get());
  const Row buffers(result.columns.size(), std::string(usual_size, '\0'));
  std::vector<MYSQL_BIND> binds(buffers.size());
  for (std::size_t column = 0; column < binds.size(); ++column) {
    binds[column] = bind_text(buffers[column]);
    binds[column].length = &binds[column].length_value;
    binds[column].is_null = &binds[column].is_null_value;
  }
  mysql_stmt_bind_result(statement, binds.data());
  for (int status = 0; (status = mysql_stmt_fetch(statement)) == 0 || status == MYSQL_DATA_TRUNCATED;) {
    Row& row = result.rows.emplace_back(buffers);
    for (unsigned column = 0; column < binds.size(); ++column) {
      if (binds[column].is_null_value != 0) {
        row[column] = "NULL";
        continue;
      }
      row[column].resize(binds[column].length_value);
      MYSQL_BIND whole = bind_text(row[column]);
      if (row[column].size() > usual_size) mysql_stmt_fetch_column(statement, &whole, column, 0);
    }
  }
}

Error error_of(MYSQL_STMT* statement) {
  return {mysql_stmt_sqlstate(statement), mysql_stmt_errno(statement), mysql_stmt_error(statement)};
}

class LibmariadbDriver : public Driver {
 public:
  ~LibmariadbDriver() override {
    mysql_close(connection_);
    for (const auto& [sql, statement] : statements_) mysql_stmt_close(statement);
  }

  std::optional<Error> connect(const Login& login) override {
    const auto seconds = static_cast<unsigned>(patience / 1s);
    const my_bool tls = login.tls_ca.empty() ? 0 : 1;
    for (const auto limit : {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
      mysql_options(connection_, limit, &seconds);
    }
    mysql_options(connection_, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(connection_, MYSQL_OPT_SSL_ENFORCE, &tls);
    mysql_options(connection_, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &tls);
    if (tls != 0) mysql_options(connection_, MYSQL_OPT_SSL_CA, login.tls_ca.c_str());
    mysql_real_connect(connection_, "127.0.0.1", login.user.c_str(), login.password.c_str(), login.database.c_str(),
                       static_cast<unsigned>(login.port), nullptr, CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS);
    return last_error();
  }

  Result query(const std::string& sql) override {
    Result result;
    int status = mysql_real_query(connection_, sql.data(), sql.size());
    while (status == 0) {
      const Rows rows(mysql_use_result(connection_), mysql_free_result);
      if (rows) add_text_rows(rows.get(), result);
      if (last_error()) break;
      result.affected = rows ? 0 : mysql_affected_rows(connection_);
      status = mysql_next_result(connection_);
    }
    result.error = last_error();
    return result;
  }

  Result execute(const std::string& sql, const std::vector<std::string>& parameters) override {
    Result result;
    if (!statements_.contains(sql)) {
      MYSQL_STMT* statement = mysql_stmt_init(connection_);
      if (mysql_stmt_prepare(statement, sql.data(), sql.size()) != 0) {
        result.error = error_of(statement);
        mysql_stmt_close(statement);
        return result;
      }
      statements_[sql] = statement;
    }
    MYSQL_STMT* statement = statements_[sql];
    std::vector<MYSQL_BIND> binds(mysql_stmt_param_count(statement));
    for (std::size_t index = 0; index < binds.size(); ++index) binds[index] = bind_text(parameters.at(index));
    mysql_stmt_bind_param(statement, binds.data());
    int status = mysql_stmt_execute(statement);
    while (status == 0) {
      const bool has_rows = mysql_stmt_field_count(statement) != 0;
      if (has_rows) add_binary_rows(statement, result);
      result.affected = has_rows ? 0 : mysql_stmt_affected_rows(statement);
      if (mysql_stmt_errno(statement) != 0 || mysql_stmt_more_results(statement) == 0) break;
      status = mysql_stmt_next_result(statement);
    }
    if (mysql_stmt_errno(statement) != 0) result.error = error_of(statement);
    return result;
  }

  int socket() override { return mysql_get_socket(connection_); }
  st_mysql* libmariadb() override { return connection_; }

 private:
  std::optional<Error> last_error() const {
    if (mysql_errno(connection_) == 0) return std::nullopt;
    return Error{mysql_sqlstate(connection_), mysql_errno(connection_), mysql_error(connection_)};
  }

  MYSQL* connection_ = mysql_init(nullptr);
  std::map<std::string, MYSQL_STMT*> statements_;  // by text
};

}  // namespace

std::unique_ptr<Driver> make_libmariadb_driver() { return std::make_unique<LibmariadbDriver>(); }

}  // namespace tidemark::test
