#pragma once

#include <functional>
#include <string>
#include <vector>

#include "proxy/client/redis.hpp"
#include "routing/floor.hpp"

namespace tidemark {

// Names' floors in Redis. A floor is a set of tokens, so that adding one merges it atomically; a read removes those
// that its own mark replaces. A member that is no token stands for what Redis may have lost, and counts as everyone.
// docs/sessions.md gives the format.
class RedisFloors {
 public:
  using Members = Redis::Strings;

  RedisFloors(net::Loop& loop, const Config::Sessions& options);

  bool up() const { return !redis_.run_id().empty(); }
  // Only while it is up. The callbacks come from the loop.
  void load(std::string_view user, std::string_view name, Redis::Callback done);
  void store(std::string_view user, std::string_view name, const std::string& token, const Members& replaced,
             std::function<void(bool)> done);
  // Replaces these members with one that counts as everyone.
  void forget(std::string_view user, std::string_view name, const Members& replaced) {
    store(user, name, unknown_member(), replaced, [](bool) {});
  }

  static void add_to(routing::Floor& floor, const Members& members, routing::Time now);

 private:
  std::string key(std::string_view user, std::string_view name) const;
  std::string unknown_member();

  Redis redis_;
  std::string ttl_milliseconds_;
  std::uint64_t nonce_;
};

}  // namespace tidemark
