#pragma once

#include "tests/support/connection.hpp"

namespace tidemark::test {

// What Connection needs from a client library.
class Driver {
 public:
  virtual ~Driver() = default;
  virtual std::optional<Error> connect(const Login& login) = 0;
  virtual Result query(const std::string& sql) = 0;
  virtual Result execute(const std::string& sql, const std::vector<std::string>& parameters) = 0;
  virtual int socket() = 0;
  virtual pg_conn* libpq() { return nullptr; }
  virtual st_mysql* libmariadb() { return nullptr; }
};

std::unique_ptr<Driver> make_libpq_driver();
std::unique_ptr<Driver> make_libmariadb_driver();

}  // namespace tidemark::test
