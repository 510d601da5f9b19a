#pragma once

#include <string>
#include <vector>

#include "proxy/config/config.hpp"
#include "proxy/config/error.hpp"

namespace tidemark {

// A key given on the command line. It replaces the file's value; several for one list make up that list.
struct Override {
  std::string flag;  // for messages
  std::string key;
  std::string value;
};

// Flags win over TIDEMARK_* variables, and those over the file.
// `file` may be empty. Throws ConfigError with the file and line, or the flag, and the cause.
Config load_config(const std::string& file, const std::vector<Override>& overrides = {});

// Only one part, so that no secret needs to be at hand.
std::optional<net::Address> load_http(const std::string& file, const std::vector<Override>& overrides);
Config::Routing load_routing(const std::string& file);

}  // namespace tidemark
