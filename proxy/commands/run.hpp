#pragma once

#include <string>
#include <vector>

#include "proxy/config/load.hpp"

namespace tidemark::commands {

struct RunOptions {
  std::string config_file;
  std::vector<Override> overrides;
};

// Loads the settings, and puts those of the log in force. Throws ConfigError.
Config load(const RunOptions& options);

// Returns the exit status. Throws ConfigError.
int run(const RunOptions& options);

}  // namespace tidemark::commands
