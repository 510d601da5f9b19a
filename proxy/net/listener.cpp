#include "proxy/net/listener.hpp"

#include <netinet/in.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <limits>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

#include "proxy/net/endpoint.hpp"
#include "proxy/net/poller.hpp"
#include "proxy/observe/log.hpp"

namespace tidemark::net {
namespace {

constexpr int backlog = std::numeric_limits<int>::max();  // the kernel cuts it to net.core.somaxconn
constexpr int max_accepts_per_event = 64;                 // so that a rush of clients cannot stall the others
constexpr std::chrono::milliseconds exhaustion_pause{100};
constexpr mode_t anyone_may_connect = 0777;

std::runtime_error listen_error(const Address& address, const std::string& cause) {
  return std::runtime_error("cannot listen on " + address.text() + ": " + cause);
}

// A socket file that nothing listens on was left by a process that was killed.
void remove_if_stale(const std::string& path, const Endpoint& endpoint) {
  struct stat file{};
  if (::lstat(path.c_str(), &file) != 0 || !S_ISSOCK(file.st_mode)) return;
  const Descriptor probe = endpoint.open_socket();
  if (::connect(probe.get(), endpoint.data(), endpoint.size) != 0 && errno == ECONNREFUSED) ::unlink(path.c_str());
}

void set_port(Endpoint& endpoint, std::uint16_t port) {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  reinterpret_cast<sockaddr_in*>(endpoint.data())->sin_port = htons(port);
}

}  // namespace

class Listener::Socket final : public Poller::Watcher {
 public:
  Socket(Loop& loop, const std::function<void(Accepted)>& on_accept)
      : poller_(poller_of(loop)), on_accept_(on_accept), pause_(loop, [this] { resume(); }) {}

  ~Socket() {
    poller_.watch(socket_.get(), *this, 0);
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  // False, with errno, on failure. Puts the port that was bound into `address`.
  bool listen(Endpoint endpoint, Address& address) {
    family_ = endpoint.family();
    socket_ = endpoint.open_socket();
    if (!socket_) return false;
    const bool bound = address.is_unix() ? bind_path(endpoint, address.host) : bind_port(endpoint, address.port);
    return bound && ::listen(socket_.get(), backlog) == 0 && poller_.watch(socket_.get(), *this, EPOLLIN);
  }

 private:
  bool bind_path(const Endpoint& endpoint, const std::string& path) {
    remove_if_stale(path, endpoint);
    if (::bind(socket_.get(), endpoint.data(), endpoint.size) != 0) return false;
    path_ = path;
    return ::chmod(path.c_str(), anyone_may_connect) == 0;
  }

  bool bind_port(Endpoint& endpoint, std::uint16_t& port) {
    socket_.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
    if (family_ == AF_INET6) socket_.set_option(IPPROTO_IPV6, IPV6_V6ONLY, 1);
    set_port(endpoint, port);
    if (::bind(socket_.get(), endpoint.data(), endpoint.size) != 0) return false;
    if (::getsockname(socket_.get(), endpoint.data(), &endpoint.size) != 0) return false;
    port = endpoint.ip_address().port;
    return true;
  }

  void on_ready(std::uint32_t /*events*/) override {
    for (int count = 0; count < max_accepts_per_event; ++count) {
      const int accepted = ::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (accepted < 0) {
        // Out of descriptors or memory, the client stays queued and the socket stays ready.
        if (errno == EAGAIN || errno == ECONNABORTED) return;
        log::warning("new connections have to wait: {}", error_text(errno));
        return pause();
      }
      on_accept_(Accepted(accepted, family_));
    }
  }

  void pause() {
    poller_.watch(socket_.get(), *this, 0);
    pause_.set(Clock::now() + exhaustion_pause);
  }

  void resume() {
    if (!poller_.watch(socket_.get(), *this, EPOLLIN)) pause();
  }

  Poller& poller_;
  const std::function<void(Accepted)>& on_accept_;
  Timer pause_;
  Descriptor socket_;
  int family_ = AF_UNSPEC;
  std::string path_;
};

Listener::Listener(Loop& loop, const Address& address, std::function<void(Accepted)> on_accept)
    : address_(address), on_accept_(std::move(on_accept)) {
  Resolution resolution = resolve_blocking(loop, address);
  std::set<std::string> seen;
  for (const Endpoint& endpoint : resolution.endpoints) {
    if (!address.is_unix() && !seen.insert(endpoint.ip_address().host).second) continue;
    auto socket = std::make_unique<Socket>(loop, on_accept_);
    if (socket->listen(endpoint, address_)) {
      sockets_.push_back(std::move(socket));
      continue;
    }
    const int error = errno;
    resolution.error = error_text(error);
    // "localhost" names ::1 even where IPv6 is off.
    if (error != EADDRNOTAVAIL && error != EAFNOSUPPORT) throw listen_error(address, resolution.error);
  }
  if (sockets_.empty()) throw listen_error(address, resolution.error);
}

Listener::~Listener() = default;

}  // namespace tidemark::net
