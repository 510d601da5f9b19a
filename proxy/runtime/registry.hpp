#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace tidemark {

class Worker;

// The ids by which clients cancel one another's statements, for all threads. Not on the data path.
class Registry {
 public:
  // Far above any process id, and any thread id that a server is likely to reach.
  static constexpr std::uint32_t first_id = 0x70000000;
  static constexpr std::uint32_t last_id = 0x7fffffff;

  struct Entry {
    std::uint32_t id;
    Worker* worker;
    std::uint32_t secret;
    std::string user = {};
    std::uint32_t server_thread = 0;  // of its Source connection
  };

  // At random, so that a cancel which reaches another proxy finds nobody there.
  std::uint32_t add(Worker& worker, std::uint32_t secret);
  void remove(std::uint32_t id);
  void set_user(std::uint32_t id, const std::string& user);
  void set_server_thread(std::uint32_t id, std::uint32_t server_thread);

  std::optional<Entry> find(std::uint64_t id) const;
  std::optional<Entry> find_by_server_thread(std::uint64_t server_thread) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace tidemark
