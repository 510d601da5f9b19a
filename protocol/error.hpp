#pragma once

#include <cstdint>
#include <string>

namespace tidemark {

// An error as either protocol carries it. PostgreSQL has no number.
struct SqlError {
  std::string sqlstate;
  std::uint16_t number = 0;
  std::string message;
};

}  // namespace tidemark
