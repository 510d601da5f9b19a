#include "tests/differential/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace tidemark::differential {
namespace {

template <typename Address>
int connect_to(int family, const Address& address) {
  const int descriptor = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return descriptor;
  const int cause = errno;
  close(descriptor);
  throw std::system_error(cause, std::generic_category(), "cannot connect");
}

int connect_tcp(int port) {
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  const int descriptor = connect_to(AF_INET, address);
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return descriptor;
}

int connect_unix(const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return connect_to(AF_UNIX, address);
}

}  // namespace

Socket::Socket(int port, const std::string& path) : descriptor_(path.empty() ? connect_tcp(port) : connect_unix(path)) {
  const timeval limit{silence_limit.count(), 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(descriptor_, SOL_SOCKET, option, &limit, sizeof limit);
}

Socket::~Socket() {
  SSL_free(tls_);
  close(descriptor_);
}

void Socket::start_tls(const std::string& ca_file, const std::string& identity_file) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_load_verify_file(context.get(), ca_file.c_str());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (!identity_file.empty()) {
    SSL_CTX_use_certificate_chain_file(context.get(), identity_file.c_str());
    SSL_CTX_use_PrivateKey_file(context.get(), identity_file.c_str(), SSL_FILETYPE_PEM);
  }
  tls_ = SSL_new(context.get());
  SSL_set_fd(tls_, descriptor_);
  if (SSL_connect(tls_) != 1) throw Closed{};
}

void Socket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    errno = 0;
    const long sent = tls_ != nullptr ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                                      : send(descriptor_, bytes.data(), bytes.size(), 0);
    if (sent <= 0 && errno == EAGAIN) throw std::runtime_error("the peer does not read");
    if (sent <= 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::string Socket::read(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t have = 0; have < size;) {
    errno = 0;
    const long got = tls_ != nullptr ? SSL_read(tls_, &bytes[have], static_cast<int>(size - have))
                                     : recv(descriptor_, &bytes[have], size - have, 0);
    if (got <= 0 && errno == EAGAIN) throw std::runtime_error("the peer does not answer");
    if (got <= 0) throw Closed{};
    have += static_cast<std::size_t>(got);
  }
  return bytes;
}

bool Socket::readable(std::chrono::milliseconds within) {
  pollfd watched{descriptor_, POLLIN, 0};
  return (tls_ != nullptr && SSL_pending(tls_) > 0) || poll(&watched, 1, static_cast<int>(within.count())) > 0;
}

}  // namespace tidemark::differential
