#pragma once

#include <optional>
#include <string>

#include "proxy/config/config.hpp"

namespace tidemark::outbox {

// What `tidemark relay` was asked to do. With nothing set, it publishes until SIGINT or SIGTERM.
struct Command {
  bool create_table = false;         // --create-table: make the outbox table, unless it exists, and exit
  bool print_schema = false;         // --print-schema: print the statements that make the table, and exit
  bool list_failed = false;          // --list-failed: print the FAILED events, and exit
  std::optional<std::string> retry;  // --retry ID|all: make FAILED events PENDING again, and exit
  std::optional<std::string> skip;   // --skip ID: give up a FAILED event, so that its key moves on, and exit
};

// Returns the exit status. Throws ConfigError for a setting that cannot be used, and std::runtime_error if a command
// fails; both messages are for the user. While it publishes, it serves /metrics, /livez and /readyz at `http`.
int run(const Config& config, const Command& command);

}  // namespace tidemark::outbox
