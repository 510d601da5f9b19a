// Runs a target without libFuzzer: on each seed, whole and cut short at every byte.
#include "tests/fuzz/target.hpp"

int main() {
  for (const std::string& seed : tidemark::fuzz::seeds()) {
    for (std::size_t size = 0; size <= seed.size(); ++size) {
      LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(seed.data()), size);
    }
  }
}
