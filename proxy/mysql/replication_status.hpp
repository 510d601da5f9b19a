#pragma once

#include "proxy/server/link.hpp"

namespace tidemark::mysql {

// What a server says of its replication channels and its binary log. Columns are found by name, since they move
// between versions.
struct ReplicationStatus {
  explicit ReplicationStatus(const QueryResult& result);

  bool applies = false;  // another server's log, right now
  std::string filter;    // the name of one that is set
  bool logs_selectively = false;
};

}  // namespace tidemark::mysql
