#include "tests/support/redis_server.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace tidemark::test {

RedisServer::RedisServer() : snapshot_(fmt::format("redis-{}.rdb", port_)) {
  std::filesystem::remove(cluster().folder() + "/" + snapshot_);
  start();
}

std::string RedisServer::yaml(const std::string& given_password) const {
  return fmt::format("sessions: {{store: \"redis://:{}@127.0.0.1:{}\"}}\n", given_password, port_);
}

void RedisServer::start() {
  process_.emplace(Command{"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port_), "--requirepass",
                           password, "--save", "", "--dir", cluster().folder(), "--dbfilename", snapshot_});
  wait_until("Redis answers", [this] { return command("PING") == "PONG\n"; });
}

std::string RedisServer::command(const std::string& word) const {
  return run({"env", fmt::format("REDISCLI_AUTH={}", password), "redis-cli", "-p", std::to_string(port_), word}).out;
}

void RedisServer::wait_used_by(const Proxy& proxy) {
  wait_until("the proxy is connected to Redis", [&] {
    const std::string log = proxy.log();
    const std::size_t last = log.rfind("Redis at");
    return last != std::string::npos && contains(log.substr(last, log.find('\n', last) - last), "is up");
  });
}

}  // namespace tidemark::test
