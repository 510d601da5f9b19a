// What libFuzzer calls.
#include <filesystem>
#include <fstream>

#include "tests/fuzz/target.hpp"

// The last argument is the corpus folder, which gets the seeds, or a file to run again.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : tidemark::fuzz::seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tidemark::fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
