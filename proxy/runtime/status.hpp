#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "proxy/server/pool.hpp"

namespace tidemark {

// The reads that most often stay on the Source, in bounded memory.
class StayingReads {
 public:
  struct Entry {
    std::string statement;  // without literals
    Reason reason;
    std::uint64_t count;
  };

  template <typename Describe>
  void note(std::uint64_t fingerprint, Reason reason, Describe describe) {
    const std::uint64_t key = fingerprint + static_cast<std::uint64_t>(reason);
    if (const auto known = entries_.find(key); known != entries_.end()) {
      ++known->second.count;
      return;
    }
    if (entries_.size() == capacity) drop_rarer_half();
    entries_.emplace(key, Entry{describe(), reason, 1});
  }

  std::vector<Entry> all() const;

 private:
  static constexpr std::size_t capacity = 512;

  void drop_rarer_half();

  std::unordered_map<std::uint64_t, Entry> entries_;
};

struct WorkerStatus {
  struct Server {
    std::string name;
    std::string role;
    bool serving;
    Duration lag;
    std::string trouble;
    Pool::Usage usage;
  };

  std::size_t clients = 0;
  std::vector<Server> servers;
  std::vector<StayingReads::Entry> staying;
};

// The body of /status.
std::string status_json(const std::vector<WorkerStatus>& workers, const Metrics& metrics, bool offload);

}  // namespace tidemark
