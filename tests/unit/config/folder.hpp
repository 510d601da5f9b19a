#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "tests/support/process.hpp"

namespace tidemark::test {

class ConfigFolder {
 public:
  ConfigFolder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  ~ConfigFolder() { std::filesystem::remove_all(path_); }

  std::string path(const std::string& name) const { return path_ + '/' + name; }

  // Returns the file's path.
  std::string write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write_file(path(name), text);
    return path(name);
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "tidemark-config-XXXXXX";
};

}  // namespace tidemark::test
