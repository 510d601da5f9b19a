#pragma once

#include <cstdint>
#include <string>

#include "outbox/source_finder.hpp"
#include "routing/position.hpp"

namespace tidemark::outbox {

// Takes tokens on a connection to the Source.
class Tokens {
 public:
  Tokens(Protocol protocol, Connection& connection);

  // It covers every commit that the connection has seen, and nothing that can still roll back.
  std::string take();

 private:
  enum class Database : std::uint8_t { mysql, mariadb, postgres };

  // Each is empty where it cannot tell, which makes the token stand for everyone.
  routing::Position mysql_position();
  routing::Position mariadb_position();
  routing::Position postgres_position();

  Connection& connection_;
  Database database_ = Database::postgres;
  routing::Origin origin_ = 0;  // PostgreSQL's
};

}  // namespace tidemark::outbox
