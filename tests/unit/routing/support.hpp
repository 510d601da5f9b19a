#pragma once

#include <doctest/doctest.h>

#include "routing/floor.hpp"

namespace tidemark::routing {

inline Time at(int milliseconds) { return Time(std::chrono::milliseconds(milliseconds)); }

inline Position up_to(std::uint64_t last, Origin origin = 1) { return Position::up_to(origin, last); }

inline Floor floor_of(const std::vector<Mark>& marks) {
  Floor floor;
  for (const Mark& mark : marks) floor.raise(mark);
  return floor;
}

}  // namespace tidemark::routing
