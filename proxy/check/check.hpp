#pragma once

#include "proxy/check/report.hpp"
#include "proxy/config/config.hpp"

// `tidemark check`: what would break the promise or stop offloading, as an ordinary client finds it.
namespace tidemark::check {

Report examine(const Config& config);

}  // namespace tidemark::check
