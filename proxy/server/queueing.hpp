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

  // A server's distance is the quickest of its recent probes.
  void note_probe(routing::ServerIndex server, routing::Duration took) {
    routing::Duration& distance = distances_[server];
    distance = distance == routing::Duration{} ? took : std::min(took, distance + distance / distance_memory);
  }

  routing::Duration less_distance(routing::ServerIndex server, routing::Duration took) const {
    return std::max(took - distances_[server], routing::Duration{});
  }

  void note_read(routing::Duration queued, routing::Time now) {
    const routing::Duration before = usual(now);
    usual_ = before + (std::min(queued, longest) - before) / usual_memory;
    noted_ = now;
  }

  routing::Duration usual(routing::Time now) const { return now < noted_ + validity ? usual_ : routing::Duration{}; }

 private:
  static constexpr int usual_memory = 32;     // in reads
  static constexpr int distance_memory = 16;  // in probes
  static constexpr routing::Duration longest = std::chrono::milliseconds(4);
  static constexpr routing::Duration validity = std::chrono::milliseconds(20);

  std::array<routing::Duration, routing::max_servers> distances_{};
  routing::Duration usual_{};
  routing::Time noted_{};
};

}  // namespace tidemark
