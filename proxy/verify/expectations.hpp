#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "proxy/verify/table.hpp"

namespace tidemark::verify {

// How a read broke each guarantee; empty if it kept it.
struct Verdict {
  std::string missed_own_write;
  std::string went_back;
};

// What one user's next read must show. Only acknowledged requests are entered, so one with an unknown outcome can make
// a counter higher than expected, but never lower.
class Expectations {
 public:
  void wrote() { written_ = ++own_at_least_; }

  void saw(const Sight& sight) {
    own_at_least_ = std::max(own_at_least_, sight.own);
    seen_own_ = std::max(seen_own_, sight.own);
    seen_total_ = std::max(seen_total_, sight.total);
  }

  void start_new_session() { written_ = seen_own_ = seen_total_ = nothing; }

  Verdict judge(const std::optional<Sight>& sight) const;

 private:
  static constexpr std::int64_t nothing = -1;

  std::int64_t own_at_least_ = 0;  // on the Source
  std::int64_t written_ = nothing;
  std::int64_t seen_own_ = nothing;
  std::int64_t seen_total_ = nothing;
};

}  // namespace tidemark::verify
