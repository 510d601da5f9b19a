#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace tidemark {

using Row = std::vector<std::optional<std::string>>;

// The column names of one result set, and where its rows are among those of the whole reply.
struct Heading {
  std::vector<std::string> columns;
  std::size_t first_row = 0;
  std::size_t end_row = 0;
};

}  // namespace tidemark
