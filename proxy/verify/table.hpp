#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "proxy/config/config.hpp"
#include "proxy/verify/connection.hpp"
#include "proxy/verify/verify.hpp"

namespace tidemark::verify {

// What one read returned.
struct Sight {
  std::int64_t own = 0;    // the user's counter
  std::int64_t total = 0;  // the sum of the shared counters
  std::string server;      // where the read ran
  std::string writer;      // where the user's row was last written
};

// The checker's table, and all its SQL. It has a counter for each user and a few shared ones. A write adds one to the
// user's counter and to a shared one, so every value only grows, even if a write lands late or never.
class Table {
 public:
  Table(Protocol protocol, const Options& options);

  const std::string& name() const { return name_; }
  void create(Connection& connection) const;
  void drop(Connection& connection) const;

  // A request is begin(), then read() or write(), then in token sessions take_token(). `identity` is the user's name or
  // token, and begin() returns the comment that the request's statements must carry.
  std::string begin(Connection& connection, const std::string& identity) const;
  // Empty if the server does not have the table or the row yet.
  std::optional<Sight> read(Connection& connection, unsigned user, const std::string& comment) const;
  void write(Connection& connection, unsigned user, const std::string& comment) const;
  std::string take_token(Connection& connection, const std::string& comment) const;

 private:
  Row run(Connection& connection, const std::string& sql, unsigned user, const std::string& comment) const;

  bool postgres_;
  Options options_;
  std::string name_;
  std::string host_;  // the expressions that tell where a statement runs
  std::string port_;
  std::string read_;                 // {0} stands for the user
  std::vector<std::string> writes_;  // one for each shared counter
};

}  // namespace tidemark::verify
