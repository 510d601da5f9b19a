#pragma once

#include <vector>

#include "tests/differential/sequence.hpp"

namespace tidemark::differential {

// Plays each sequence straight on the Source, then through a proxy with current Replicas, then through one with stalled
// Replicas, and fails the test case for each run that differs or breaks a step's expectation.
void compare_with_source(std::vector<Sequence> sequences);

}  // namespace tidemark::differential
