#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tidemark {

using NameValues = std::vector<std::pair<std::string, std::string>>;

// All that is fixed when a server connection logs in.
struct Identity {
  std::string user;
  std::string database;
  NameValues parameters = {};      // PostgreSQL's start-up parameters
  std::uint32_t capabilities = 0;  // MySQL's wire format
  std::uint8_t collation = 0;

  std::string key() const {
    std::string key = user + '\0' + database + '\0' + std::to_string(capabilities) + '\0' + std::to_string(collation);
    for (const auto& [name, value] : parameters) key.append(1, '\0').append(name).append(1, '\0').append(value);
    return key;
  }
};

}  // namespace tidemark
