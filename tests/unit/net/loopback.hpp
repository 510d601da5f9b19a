#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "proxy/net/listener.hpp"
#include "proxy/net/loop.hpp"
#include "proxy/net/stream.hpp"

namespace tidemark::net::test {

using namespace std::chrono_literals;

inline void run_for(Loop& loop, Clock::duration duration) {
  Timer timer(loop, [&] { loop.stop(); });
  timer.set(Clock::now() + duration);
  loop.run();
}

inline void run_until(Loop& loop, const std::function<bool()>& condition) {
  const Clock::time_point deadline = Clock::now() + 60s;
  while (!condition() && Clock::now() < deadline) run_for(loop, 1ms);
  REQUIRE(condition());
}

// Bytes in which a piece that is lost, doubled or moved shows.
inline std::string numbered(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes.append(std::to_string(bytes.size())).append(1000, '.');
  bytes.resize(size);
  return bytes;
}

inline constexpr std::size_t more_than_sockets_hold = std::size_t{24} << 20;

class Folder {
 public:
  Folder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string file(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "tidemark-net-XXXXXX";
};

// A stream that records what happens to it. It consumes nothing by itself.
struct Peer final : Stream::Handler {
  explicit Peer(Loop& loop) : stream(std::make_unique<Stream>(loop, *this)) {}

  void on_connected() override { connected = true; }
  void on_input() override {
    CHECK_FALSE(closed.has_value());
    ++inputs;
    if (after_input) after_input();
  }
  void on_drained() override { ++drains; }
  void on_closed(std::string_view why) override {
    CHECK_FALSE(closed.has_value());
    closed = why;
  }

  void send(std::string_view bytes) const {
    stream->output().append(bytes);
    stream->flush();
  }

  std::unique_ptr<Stream> stream;
  std::function<void()> after_input;
  bool connected = false;
  int inputs = 0;
  int drains = 0;
  std::optional<std::string> closed;
};

// Both ends of one connection.
struct Loopback {
  explicit Loopback(const Address& address = {"127.0.0.1", 0})
      : listener(loop, address, [this](Accepted socket) {
          server.stream->adopt(std::move(socket));
          server.connected = true;
        }) {
    client.stream->connect(listener.address());
    run_until(loop, [this] { return client.connected && server.connected; });
  }

  void await_input(const Peer& peer, std::string_view expected) {
    run_until(loop, [&] { return peer.stream->input().size() >= expected.size(); });
    const bool same = peer.stream->input() == expected;  // too long to print
    CHECK(same);
  }

  std::string await_close(const Peer& peer) {
    run_until(loop, [&] { return peer.closed.has_value(); });
    return peer.closed.value_or("");
  }

  Loop loop;
  Peer client{loop};
  Peer server{loop};
  Listener listener;
};

}  // namespace tidemark::net::test
