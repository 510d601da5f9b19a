#include "proxy/verify/expectations.hpp"

#include <fmt/format.h>

namespace tidemark::verify {

Verdict Expectations::judge(const std::optional<Sight>& sight) const {
  const std::int64_t own = sight ? sight->own : nothing;
  const std::int64_t total = sight ? sight->total : nothing;
  const auto then = [&](std::int64_t value) {
    return sight ? fmt::format("then read {} on {}", value, sight->server) : "then found no row or table";
  };
  Verdict verdict;
  if (own < written_) verdict.missed_own_write = fmt::format("raised its counter to {}, {}", written_, then(own));
  if (total < seen_total_) {
    verdict.went_back = fmt::format("read a total of {}, {}", seen_total_, then(total));
  } else if (own < seen_own_) {
    verdict.went_back = fmt::format("read its counter as {}, {}", seen_own_, then(own));
  }
  return verdict;
}

}  // namespace tidemark::verify
