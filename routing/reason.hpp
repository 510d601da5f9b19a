#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace tidemark {

// Why a statement ran where it did. Metrics, logs, `explain` and `tidemark.route` all use this one list.
#define TIDEMARK_REASONS(X)                                                                       \
  X(plain_read, "it is a plain read")                                                             \
  X(no_data, "it reads no data")                                                                  \
  X(read_only_transaction, "it belongs to a read-only transaction")                               \
  X(stale_allowed, "the client allows a stale answer")                                            \
  X(write, "it writes")                                                                           \
  X(ddl, "it changes the schema or privileges")                                                   \
  X(lock, "it takes or releases a lock")                                                          \
  X(transaction, "it belongs to a transaction that may write")                                    \
  X(serializable, "it belongs to a serializable transaction")                                     \
  X(source_table, "it names a table in routing.source_tables")                                    \
  X(function, "it calls a function that is not known to only read")                               \
  X(procedure, "it runs a procedure, a block of code or a statement prepared in SQL")             \
  X(relation, "it reads a sequence, view or table that is not known to be the same on a Replica") \
  X(server_state, "it reads the state of the server")                                             \
  X(session_state, "it depends on state in the client's Source connection")                       \
  X(setting, "it changes a setting")                                                              \
  X(cursor, "it uses a cursor")                                                                   \
  X(pipeline, "it is part of a batch whose end is not known yet")                                 \
  X(not_understood, "it is not understood")                                                       \
  X(too_complex, "it is past a limit of the classifier")                                          \
  X(forced, "the client, its user or its application asks for the Source")                        \
  X(offload_off, "reads.offload is false; it could have run on a Replica")                        \
  X(no_replica, "no Replica is in service")                                                       \
  X(lag, "no Replica showed the floor in time")                                                   \
  X(replica_refused, "a Replica refused or dropped it")                                           \
  X(answered_here, "Tidemark answered it")

enum class Reason : std::uint8_t {
#define TIDEMARK_REASON_NAME(name, meaning) name,
  TIDEMARK_REASONS(TIDEMARK_REASON_NAME)
#undef TIDEMARK_REASON_NAME
};

struct ReasonText {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array reason_texts{
#define TIDEMARK_REASON_TEXT(name, meaning) ReasonText{#name, meaning},
    TIDEMARK_REASONS(TIDEMARK_REASON_TEXT)
#undef TIDEMARK_REASON_TEXT
};

constexpr const ReasonText& describe(Reason reason) { return reason_texts[std::to_underlying(reason)]; }

}  // namespace tidemark
