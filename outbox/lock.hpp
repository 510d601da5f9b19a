#pragma once

#include <string>

#include "outbox/source_finder.hpp"
#include "outbox/sql.hpp"

namespace tidemark::outbox {

// The table's lock on the Source. Nothing releases it but the end of the connection that took it.
class Lock {
 public:
  Lock(const Config& config, Connection& connection);

  bool is_free(Connection& connection) const;
  // From then on, the server closes the connection if it is silent for a `lease`.
  bool take(Connection& connection) const;

 private:
  Sql sql_;
  std::string key_;
};

}  // namespace tidemark::outbox
