#pragma once

#include <functional>

#include "proxy/server/link.hpp"

namespace tidemark {

// Opens a connection for one task. `make` builds it, `task` runs once it has logged in, and `done` is called when the
// connection has nothing left to do, is closed, or has taken too long.
void run_errand(Worker& worker, const std::function<Link::Pointer(Link::Observer&)>& make,
                std::function<void(Link&)> task, std::function<void()> done);

}  // namespace tidemark
