#pragma once

#include <string>

#include "proxy/net/address.hpp"

namespace tidemark::commands {

// The body of an HTTP GET. Throws std::runtime_error unless the answer is 200 and comes in time.
std::string fetch(const net::Address& address, const std::string& path);

}  // namespace tidemark::commands
