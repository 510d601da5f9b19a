#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark::sql {

// Random PostgreSQL statements, most of them valid, from a grammar that favours what could mislead a classifier.
class Corpus {
 public:
  struct Sample {
    std::string text;
    bool mutated = false;
    bool hazardous = false;  // the grammar put in something that needs the Source
  };

  explicit Corpus(std::uint32_t seed) : random_(seed) {}

  Sample next();

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  void expand(std::string_view symbol, int depth);
  void mutate();

  std::mt19937 random_;
  std::vector<std::string_view> tokens_;
  bool hazardous_ = false;
};

}  // namespace tidemark::sql
