#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "routing/policy.hpp"

namespace tidemark {

// Which statements have proved quick and small on a Replica, by fingerprint. Two that collide share a record; a wrong
// guess costs the reads behind it a few milliseconds, once.
class ShortReads {
 public:
  static constexpr routing::Duration limit = std::chrono::milliseconds(2);

  bool is_short(std::uint64_t fingerprint) const { return scores_[slot(fingerprint)] >= proved; }

  void note(std::uint64_t fingerprint, routing::Duration took) {
    std::int8_t& score = scores_[slot(fingerprint)];
    score = static_cast<std::int8_t>(took <= limit ? std::min(score + 1, best) : std::max(score - penalty, worst));
  }

 private:
  static constexpr int worst = -1;
  static constexpr int proved = 1;
  static constexpr int best = 32;
  static constexpr int penalty = 8;

  static std::size_t slot(std::uint64_t fingerprint) { return fingerprint * 0x9e3779b97f4a7c15 >> 48; }

  std::array<std::int8_t, std::size_t{1} << 16> scores_{};
};

}  // namespace tidemark
