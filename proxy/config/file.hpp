#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/config/keys.hpp"

namespace tidemark::config {

struct Setting {
  std::string where;
  std::vector<Value> values;  // exactly one, unless the key is a list or open
};

// By the name of the key.
using Settings = std::map<std::string_view, Setting>;

// What a file says, with its keys checked and its values still text.
struct File {
  struct UserEntry {
    std::string where;
    Settings settings;
  };
  Settings settings;
  std::vector<UserEntry> users;
};

// Throws ConfigError.
File read_yaml(const std::filesystem::path& path);

}  // namespace tidemark::config
