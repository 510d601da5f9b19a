#pragma once

#include <string>

namespace tidemark::commands {

struct StatusOptions {
  std::string config_file;
  std::string http;  // wins over the file
  bool json = false;
};

// Prints the /status of a running proxy. Throws ConfigError, or std::runtime_error if no proxy answers.
void status(const StatusOptions& options);

}  // namespace tidemark::commands
