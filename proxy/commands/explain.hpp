#pragma once

#include <string>

#include "protocol/sql/statement.hpp"

namespace tidemark::commands {

struct ExplainOptions {
  sql::Dialect dialect = sql::Dialect::postgres;
  std::string config_file;
  std::string statement = "-";  // which stands for standard input
};

// Prints where the statement would run, and why. Throws ConfigError.
void explain(const ExplainOptions& options);

}  // namespace tidemark::commands
