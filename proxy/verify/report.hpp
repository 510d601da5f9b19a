#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proxy/verify/expectations.hpp"

namespace tidemark::verify {

using Clock = std::chrono::steady_clock;

// The counts of a run.
class Report {
 public:
  void count_write() { ++writes_; }
  void count_read(const std::optional<Sight>& sight);
  // Enters a read in the shares and times.
  void count_served(const std::string& server, Clock::duration took);
  void count_verdict(unsigned user, const Verdict& verdict);
  void count_error(const std::string& message);

  bool violated() const { return missed_own_writes_.count + went_back_.count > 0; }
  bool checked_a_read() const { return reads_ > reads_without_table_; }
  std::string text(Clock::duration elapsed) const;
  std::string json(Clock::duration elapsed) const;

 private:
  struct Violations {
    std::uint64_t count = 0;
    std::string first;
  };

  const char* role(const std::string& server) const;
  double share(std::uint64_t reads) const;
  double replica_share() const;
  double mean_read_ms() const;

  std::uint64_t reads_ = 0;
  std::uint64_t writes_ = 0;
  std::uint64_t reads_without_table_ = 0;
  Violations missed_own_writes_;
  Violations went_back_;
  std::uint64_t errors_ = 0;
  std::map<std::string, std::uint64_t> error_messages_;
  std::set<std::string> writers_;
  std::uint64_t served_ = 0;
  std::map<std::string, std::uint64_t> served_by_;
  Clock::duration read_time_{};
  Clock::duration slowest_read_{};
};

}  // namespace tidemark::verify
