#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/config/config.hpp"
#include "proxy/net/stream.hpp"

struct redisReader;

namespace tidemark {

// One thread's pipelined connection to Redis. While it is down, every command fails at once.
class Redis final : private net::Stream::Handler {
 public:
  using Strings = std::vector<std::string>;
  using Callback = std::function<void(std::optional<Strings>)>;  // the reply's strings; none if it failed

  static constexpr std::chrono::milliseconds answer_limit{1000};

  Redis(net::Loop& loop, Config::Redis options);
  ~Redis();

  // Changes whenever Redis restarts or another takes its place. Empty while it is down.
  const std::string& run_id() const { return run_id_; }
  // Only while it is up. The callback comes from the loop.
  void command(const std::vector<std::string_view>& words, Callback callback);

 private:
  struct Pending {
    Callback callback;
    net::Clock::time_point sent;
  };

  void on_connected() override;
  void on_input() override;
  void on_closed(std::string_view why) override;
  void on_timer();

  net::Loop& loop_;
  Config::Redis options_;
  std::unique_ptr<net::Stream> stream_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::deque<Pending> pending_;
  std::string run_id_;
  std::string last_failure_;
  net::Clock::time_point connecting_since_;
  net::Timer timer_;
};

}  // namespace tidemark
