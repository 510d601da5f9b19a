#include "proxy/net/endpoint.hpp"

#include <netinet/tcp.h>

#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "proxy/net/loop_impl.hpp"

namespace tidemark::net {
namespace {

using boost::asio::ip::tcp;

// A peer that has vanished is noticed after two minutes.
constexpr int keep_alive_idle_seconds = 60;
constexpr int keep_alive_interval_seconds = 10;
constexpr int keep_alive_probes = 6;

template <typename AsioEndpoint>
Endpoint from_asio(const AsioEndpoint& source) {
  Endpoint endpoint;
  endpoint.size = static_cast<socklen_t>(source.size());
  std::memcpy(endpoint.data(), source.data(), source.size());
  return endpoint;
}

// Paths and numeric addresses need no look-up.
std::optional<Resolution> resolve_literal(const Address& address) {
  if (address.is_unix()) {
    if (address.host.size() >= sizeof(sockaddr_un::sun_path)) return Resolution{{}, error_text(ENAMETOOLONG)};
    return Resolution{{from_asio(boost::asio::local::stream_protocol::endpoint(address.host))}, {}};
  }
  boost::system::error_code error;
  const auto ip = boost::asio::ip::make_address(address.host, error);
  if (error) return std::nullopt;
  return Resolution{{from_asio(tcp::endpoint(ip, address.port))}, {}};
}

Resolution to_resolution(const boost::system::error_code& error, const tcp::resolver::results_type& results) {
  Resolution resolution;
  for (const auto& result : results) resolution.endpoints.push_back(from_asio(result.endpoint()));
  if (resolution.endpoints.empty()) resolution.error = "cannot look the name up: " + error.message();
  return resolution;
}

}  // namespace

Address Endpoint::ip_address() const {
  tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), data(), endpoint.capacity());
  return {endpoint.address().to_string(), endpoint.port()};
}

Descriptor Endpoint::open_socket() const {
  Descriptor socket(::socket(family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || family() == AF_UNIX) return socket;
  socket.set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  socket.set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
  socket.set_option(IPPROTO_TCP, TCP_KEEPIDLE, keep_alive_idle_seconds);
  socket.set_option(IPPROTO_TCP, TCP_KEEPINTVL, keep_alive_interval_seconds);
  socket.set_option(IPPROTO_TCP, TCP_KEEPCNT, keep_alive_probes);
  return socket;
}

Resolution resolve_blocking(Loop& loop, const Address& address) {
  if (auto literal = resolve_literal(address)) return std::move(*literal);
  boost::system::error_code error;
  const auto results = tcp::resolver(loop.impl().io)
                           .resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service, error);
  return to_resolution(error, results);
}

void resolve(Loop& loop, const Address& address, std::function<void(Resolution)> done) {
  if (auto literal = resolve_literal(address)) {
    loop.defer([done = std::move(done), resolution = std::move(*literal)] { done(resolution); });
    return;
  }
  const auto resolver = std::make_shared<tcp::resolver>(loop.impl().io);
  resolver->async_resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service,
                          [resolver, done = std::move(done)](const auto& error, const auto& results) {
                            done(to_resolution(error, results));
                          });
}

}  // namespace tidemark::net
