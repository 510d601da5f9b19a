#pragma once

#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tidemark::test {

// A link on loopback that a test can break. It is meant for small messages: a peer that stops reading stalls it.
class Forwarder {
 public:
  enum class State : std::uint8_t {
    open,
    cut,           // connections are closed, new ones too
    black_hole,    // connections stay open, and nothing passes until the link opens again
    holds_replies  // likewise, but only from the server to the client
  };

  explicit Forwarder(int target_port);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  int port() const { return port_; }
  void set(State state);
  // For new connections only, as when a DNS name changes.
  void lead_to(int target_port);

 private:
  struct Pair {
    int client;
    int server;
  };

  void turn();
  void accept_client();
  void close_all();

  int listener_;
  int port_;
  std::mutex mutex_;
  int target_port_;
  State state_ = State::open;
  std::vector<Pair> pairs_;
  std::jthread thread_;
};

}  // namespace tidemark::test
