#pragma once

#include "proxy/config/config.hpp"

namespace tidemark {

// Serves until SIGINT or SIGTERM, and returns the exit code. Throws std::runtime_error if it cannot start.
int run_proxy(const Config& config);

}  // namespace tidemark
