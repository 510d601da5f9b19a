#include "proxy/client/redis_floors.hpp"

#include <fmt/core.h>

#include "proxy/runtime/random.hpp"
#include "routing/token.hpp"

namespace tidemark {
namespace {

// Arguments: the time to live and a new unknown member; to store, then the token and the members that it replaces.
// Loading writes too, so that a Redis which has become a replica refuses it.
constexpr std::string_view load_script = R"(
local members = redis.call('SMEMBERS', KEYS[1])
if #members == 0 then
  members = {ARGV[2]}
  redis.call('SADD', KEYS[1], ARGV[2])
end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return members)";

constexpr std::string_view store_script = R"(
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SADD', KEYS[1], ARGV[2]) end
for i = 4, #ARGV do redis.call('SREM', KEYS[1], ARGV[i]) end
redis.call('SADD', KEYS[1], ARGV[3])
if redis.call('SCARD', KEYS[1]) > 64 then
  redis.call('DEL', KEYS[1])
  redis.call('SADD', KEYS[1], ARGV[2])
end
return redis.call('PEXPIRE', KEYS[1], ARGV[1]))";

}  // namespace

RedisFloors::RedisFloors(net::Loop& loop, const Config::Sessions& options)
    : redis_(loop, options.redis),
      ttl_milliseconds_(std::to_string(std::chrono::ceil<std::chrono::milliseconds>(options.ttl).count())),
      nonce_(random_number()) {}

// A Redis that comes back from a snapshot holds floors that are too low. Its new run id hides them.
std::string RedisFloors::key(std::string_view user, std::string_view name) const {
  return fmt::format("tidemark:1:{}:{}:{}:{}", redis_.run_id(), user.size(), user, name);
}

// Each is different, so that a read removes only the one that it saw.
std::string RedisFloors::unknown_member() { return fmt::format("unknown.{:x}", ++nonce_); }

void RedisFloors::load(std::string_view user, std::string_view name, Redis::Callback done) {
  redis_.command({"EVAL", load_script, "1", key(user, name), ttl_milliseconds_, unknown_member()}, std::move(done));
}

void RedisFloors::store(std::string_view user, std::string_view name, const std::string& token, const Members& replaced,
                        std::function<void(bool)> done) {
  const std::string floor_key = key(user, name);
  const std::string unknown = unknown_member();
  // Two marks without a position make the same token, and a read must remove only the one that it saw.
  const std::string member = fmt::format("{}~{:x}", token, nonce_);
  std::vector<std::string_view> words{"EVAL", store_script, "1", floor_key, ttl_milliseconds_, unknown, member};
  words.insert(words.end(), replaced.begin(), replaced.end());
  redis_.command(words, [done = std::move(done)](const std::optional<Members>& reply) { done(reply.has_value()); });
}

void RedisFloors::add_to(routing::Floor& floor, const Members& members, routing::Time now) {
  if (members.empty()) floor.raise(routing::Floor::everyone(now));
  for (const std::string& member : members) {
    if (const std::optional<routing::Floor> stored =
            routing::decode_token(std::string_view(member).substr(0, member.find('~')), now)) {
      floor.raise(*stored);
    } else {
      floor.raise(routing::Floor::everyone(now));
    }
  }
}

}  // namespace tidemark
