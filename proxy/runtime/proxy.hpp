#pragma once

#include <functional>

#include "proxy/config/config.hpp"

namespace tidemark {

// Serves until SIGINT or SIGTERM, and returns the exit code. `load` is called at the start and for each reload. Throws
// if it cannot start.
int run_proxy(const std::function<Config()>& load);

}  // namespace tidemark
