#pragma once

#include <algorithm>
#include <array>

#include "routing/choice.hpp"

namespace tidemark {

// How short reads queue on shared connections. While they do, a little of that time can go to gathering work, which
// saves more CPU than it costs in latency. Where nothing queues, nothing is held back.
class Queueing {
 public:
  static constexpr std::size_t few_reads = 8;  // too few to gather

  std::size_t reads = 0;  // on shared connections now

  // It was `behind` other reads for part of what it `took`. So is every read on its way to a distant Replica, whose
  // quickest answer tells how much of that is distance.
  void note(routing::ServerIndex replica, routing::Duration took, routing::Duration behind, routing::Time now) {
    routing::Duration& quickest = quickest_[replica];
    quickest = quickest == routing::Duration{} ? took : std::min(took, quickest + (took - quickest) / quickest_memory);
    const routing::Duration before = usual(now);
    usual_ = before + (std::min({behind, took - quickest, longest}) - before) / usual_memory;
    noted_ = now;
  }

  routing::Duration usual(routing::Time now) const { return now < noted_ + validity ? usual_ : routing::Duration{}; }

 private:
  static constexpr int usual_memory = 32;  // in reads
  static constexpr int quickest_memory = 1024;
  static constexpr routing::Duration longest = std::chrono::milliseconds(4);
  static constexpr routing::Duration validity = std::chrono::milliseconds(20);

  std::array<routing::Duration, routing::max_servers> quickest_{};
  routing::Duration usual_{};
  routing::Time noted_{};
};

}  // namespace tidemark
