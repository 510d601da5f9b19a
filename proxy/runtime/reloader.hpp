#pragma once

#include <functional>
#include <memory>

#include "proxy/net/loop.hpp"
#include "proxy/runtime/setup.hpp"

namespace tidemark {

class Metrics;

// Keeps the setup current: on request, when a secret file changes, and as Replicas' names gain and lose addresses.
class Reloader {
 public:
  using Load = std::function<Config()>;
  using Publish = std::function<void(const std::shared_ptr<const Setup>&)>;

  static constexpr std::chrono::seconds interval{1};

  // Throws if the config cannot be used. `publish` hears of every later setup.
  Reloader(net::Loop& loop, Config config, Load load, Metrics& metrics, Publish publish);

  // A config that cannot be used is refused, and the old one stays.
  void reload();
  const std::shared_ptr<const Setup>& setup() const { return setup_; }

 private:
  void look_around();
  void install(Setup setup);
  std::size_t secrets_fingerprint() const;

  net::Loop& loop_;
  Load load_;
  Metrics& metrics_;
  Publish publish_;
  ServerList servers_;
  std::shared_ptr<const Setup> setup_;
  std::size_t secrets_ = 0;
  std::size_t lookups_owed_ = 0;
  net::Timer timer_;
};

}  // namespace tidemark
