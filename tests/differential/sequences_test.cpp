#include <doctest/doctest.h>

#include <filesystem>
#include <set>

#include "tests/differential/comparison.hpp"
#include "tests/differential/data.hpp"

namespace tidemark::differential {

TEST_CASE("written sequences") {
  std::set<std::filesystem::path> files;
  for (const std::string& folder : {protocol_folder(), std::string("both")}) {
    for (const auto& entry : std::filesystem::directory_iterator(sequences_path(folder))) {
      if (entry.path().extension() == ".seq") files.insert(entry.path());
    }
  }
  std::vector<Sequence> sequences;
  for (const std::filesystem::path& file : files) {
    for (Sequence& sequence : parse_sequences(test::read_file(file))) {
      sequence.name = file.stem().string() + ": " + sequence.name;
      sequences.push_back(std::move(sequence));
    }
  }
  REQUIRE_FALSE(sequences.empty());
  compare_with_source(std::move(sequences));
}

}  // namespace tidemark::differential
