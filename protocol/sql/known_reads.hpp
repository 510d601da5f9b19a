#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/sql/lexer.hpp"

namespace tidemark::sql {

// Classifies as classify() does, and remembers long plain reads. An ORM sends the same few again and again with other
// literals and comments, and comparing text costs a fraction of scanning it.
class KnownReads {
 public:
  static constexpr std::size_t min_size = 256;
  static constexpr std::size_t max_size = std::size_t{8} << 10;
  static constexpr std::size_t max_variables = 32;  // each is scanned again for every near miss
  // Learning costs a second pass, which text that never comes again would not repay.
  static constexpr std::size_t misses_for_each_learnt = 16;

  // Valid until the next call. Its views may point into an earlier text.
  const Statement& classify(std::string_view text, const Syntax& syntax);
  bool recognised(const Statement& result) const { return &result != &scratch_; }

 private:
  struct Read {
    std::string text;
    Syntax syntax;
    std::vector<Token> variables;  // the literals and comments of `text`
    Statement statement;

    bool matches(std::string_view other) const;
  };

  static constexpr std::size_t key_size = 64;
  static constexpr std::size_t group_count = 32;
  static constexpr std::size_t group_size = 8;

  struct Group {
    std::array<std::unique_ptr<Read>, group_size> reads;
    std::size_t misses = 0;
  };

  static std::unique_ptr<Read> learn(std::string_view text, const Syntax& syntax);

  std::array<Group, group_count> groups_;  // by the start of the text
  Statement scratch_;
};

}  // namespace tidemark::sql
