#pragma once

#include <optional>

#include "protocol/error.hpp"
#include "proxy/catalog/facts.hpp"
#include "routing/position.hpp"

namespace tidemark {

// What a client has sent and waits for: a command in MySQL; a query, or a run of extended messages, in PostgreSQL.
struct Request {
  const Facts* facts = nullptr;
  const SqlError* refusal = nullptr;       // it is past a limit
  bool here = false;                       // Tidemark answers it
  std::optional<Reason> source_only = {};  // for a reason that its text does not show
  bool aside = false;                      // MySQL: it neither starts nor joins a transaction
  bool prepares = false;                   // MySQL: the statement is prepared, not run
  std::uint64_t parse_context = 0;         // MySQL: of a statement that was prepared earlier
  bool defines = false;                    // PostgreSQL: what the reply says of a statement is remembered
  bool runs = true;                        // PostgreSQL: it does more than parse and describe
};

// How a server's reply ended.
struct Reply {
  bool failed = false;
  bool returned_rows = false;
  bool streamed = false;               // it was too large to hold back
  bool changed_settings = false;       // by the server's own report
  std::optional<bool> in_transaction;  // a MySQL error does not say
  std::optional<bool> autocommit;
  routing::Position gtid;
};

}  // namespace tidemark
