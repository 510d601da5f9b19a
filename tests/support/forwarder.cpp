#include "tests/support/forwarder.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "tests/support/http.hpp"

namespace tidemark::test {
namespace {

constexpr int poll_milliseconds = 10;

int listen_anywhere() {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    throw std::runtime_error("the forwarder cannot listen");
  }
  return listener;
}

int port_of(int listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

// False once either side has closed.
bool pass(int from, int to) {
  std::array<char, 16384> buffer;
  const ssize_t size = recv(from, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return true;
  return size > 0 && send(to, buffer.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) == size;
}

}  // namespace

Forwarder::Forwarder(int target_port)
    : listener_(listen_anywhere()),
      port_(port_of(listener_)),
      target_port_(target_port),
      thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) turn();
      }) {}

Forwarder::~Forwarder() {
  thread_ = {};
  close_all();
  close(listener_);
}

void Forwarder::set(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
}

void Forwarder::lead_to(int target_port) {
  const std::lock_guard lock(mutex_);
  target_port_ = target_port;
}

void Forwarder::turn() {
  const auto requests_pass = [this] { return state_ == State::open || state_ == State::holds_replies; };
  std::unique_lock lock(mutex_);
  if (state_ == State::cut) close_all();
  std::vector<pollfd> watched{{listener_, POLLIN, 0}};
  for (const Pair& pair : pairs_) {
    watched.push_back({requests_pass() ? pair.client : -1, POLLIN, 0});
    watched.push_back({state_ == State::open ? pair.server : -1, POLLIN, 0});
  }
  lock.unlock();
  poll(watched.data(), watched.size(), poll_milliseconds);
  lock.lock();

  for (std::size_t index = pairs_.size(); index-- > 0;) {
    const Pair pair = pairs_[index];
    const bool request = watched[1 + 2 * index].revents != 0 && requests_pass();
    const bool reply = watched[2 + 2 * index].revents != 0 && state_ == State::open;
    if ((!request || pass(pair.client, pair.server)) && (!reply || pass(pair.server, pair.client))) continue;
    close(pair.client);
    close(pair.server);
    pairs_.erase(pairs_.begin() + static_cast<std::ptrdiff_t>(index));
  }
  if (watched[0].revents != 0) accept_client();
}

void Forwarder::accept_client() {
  const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
  if (client < 0) return;
  const int server = state_ == State::cut ? -1 : connect_to(target_port_);
  if (server < 0) {
    close(client);
    return;
  }
  const int on = 1;
  for (const int peer : {client, server}) setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  pairs_.push_back({client, server});
}

void Forwarder::close_all() {
  for (const Pair& pair : pairs_) {
    close(pair.client);
    close(pair.server);
  }
  pairs_.clear();
}

}  // namespace tidemark::test
