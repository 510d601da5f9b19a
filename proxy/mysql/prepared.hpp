#pragma once

#include <memory>
#include <string>
#include <vector>

#include "proxy/catalog/facts.hpp"
#include "proxy/observe/metrics.hpp"
#include "proxy/server/statement_cache.hpp"

namespace tidemark::mysql {

// A statement that a client has prepared. It has an id of Tidemark's, and another on each server that has needed it.
struct Prepared {
  std::uint32_t id = 0;
  std::string text;
  Facts facts;
  std::uint16_t parameters = 0;
  std::uint64_t columns = 0;  // as the client last heard
  std::uint64_t parse_context = 0;
  std::shared_ptr<const SharedStatement> shared;
  std::uint32_t source_id = 0;
  std::string types;                   // from the last execution that gave them
  std::vector<std::string> long_data;  // COM_STMT_SEND_LONG_DATA, kept for the server that the execution goes to
  std::optional<Role> cursor;          // where it has one open

  // Never that of a snapshot, so a statement that has it stays on the Source.
  static constexpr std::uint64_t unknown_context = 1;

  bool is_shared_on(Role role) const {
    return role == Role::replica || (facts.has_tags() && parse_context != unknown_context);
  }
};

using PreparedPointer = std::shared_ptr<Prepared>;

}  // namespace tidemark::mysql
