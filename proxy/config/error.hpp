#pragma once

#include <stdexcept>

namespace tidemark {

// A setting that cannot be used. The message is for the user, and never holds a password.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tidemark
