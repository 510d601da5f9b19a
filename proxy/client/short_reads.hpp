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

  bool is_short(std::uint64_t fingerprint) const { return records_[slot(fingerprint)].score >= proved; }

  // How many like it make a millisecond's work for the Replica. A longer queue would leave its other cores idle.
  std::size_t queue_length(std::uint64_t fingerprint) const {
    return std::max<std::size_t>(std::chrono::milliseconds(1) / work_of(records_[slot(fingerprint)]), 1);
  }

  // `work` is the part of the time that was not spent on the network.
  void note(std::uint64_t fingerprint, routing::Duration took, routing::Duration work) {
    Record& record = records_[slot(fingerprint)];
    record.score = static_cast<std::int8_t>(took <= limit ? std::min(record.score + 1, best)
                                                          : std::max(record.score - penalty, worst));
    // It rises only while one read after another says so, since a busy machine makes many look slow.
    record.work = static_cast<std::uint8_t>(std::min({work, 2 * work_of(record), limit}) / work_unit);
  }

 private:
  struct Record {
    std::int8_t score = 0;
    std::uint8_t work = 0;
  };

  static constexpr int worst = -1;
  static constexpr int proved = 1;
  static constexpr int best = 32;
  static constexpr int penalty = 8;
  static constexpr routing::Duration work_unit = std::chrono::microseconds(10);

  static routing::Duration work_of(const Record& record) { return std::max<int>(record.work, 2) * work_unit; }
  static std::size_t slot(std::uint64_t fingerprint) { return fingerprint * 0x9e3779b97f4a7c15 >> 48; }

  std::array<Record, std::size_t{1} << 16> records_{};
};

}  // namespace tidemark
