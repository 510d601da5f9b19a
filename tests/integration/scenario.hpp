#pragma once

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <string>

#include "tests/support/proxy.hpp"

namespace tidemark::test {

// How long a statement must stay unanswered to count as waiting. A slow machine can only make that more true.
inline constexpr auto a_while = 300ms;

// Keys under `reads` with which a plain read runs on a Replica or fails, however slow the machine.
inline constexpr const char* replicas_only = "wait: 30s, deadline: 40s, max_lag: 60s, on_timeout: fail";
// Keys under `reads` with which a slow machine does not take a paused Replica out of service.
inline constexpr const char* long_limits = "deadline: 40s, max_lag: 60s";

// Runs the test case once in each scope.
std::string each_scope();
std::string reads(const std::string& scope, const std::string& keys);

// Marks a test case that only some databases can run.
doctest::skip only_on(const std::string& databases);

inline constexpr const char* increment = "UPDATE counter SET n = n + 1 WHERE id = 1";
// Touches only the second row, which the tests' reads do not look at.
inline constexpr const char* other_write = "UPDATE counter SET n = n + 1 WHERE id = 2";
std::string read_sql();
std::string source_read_sql();

// What a read of the counter saw, and where.
struct Reading {
  explicit Reading(const Result& result);
  bool on_replica() const { return server != Server::source; }

  long n;
  Server server;
};

Reading read(Connection& client);
// Reads until a Replica answers. Every reading on the way must be `expected`.
Server reach_replica(Connection& client, long expected);
Server other_than(Server replica);

void check_error(const Result& result, const std::string& sqlstate, unsigned mysql_number);

// Runs a statement on the Source, as a superuser, when it goes out of scope.
class Undo {
 public:
  explicit Undo(std::string sql) : sql_(std::move(sql)) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo();

 private:
  std::string sql_;
};

// A healthy cluster on which every server shows the table `counter`, with rows 1 and 2 at zero.
struct Scenario : HealOnExit {
  Scenario();

  // Straight from a server: what a proxy without the mechanism under test would return.
  static long shown_by(Server server);
  // Makes an account that may use `counter`. `method` goes before the password in MySQL's CREATE USER.
  static Login create_user(const std::string& name, const std::string& password, const std::string& method = "");

  Connection source = cluster().connect();  // past the proxy
};

}  // namespace tidemark::test
