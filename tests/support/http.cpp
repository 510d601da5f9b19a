#include "tests/support/http.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "tests/support/process.hpp"

namespace tidemark::test {

int connect_to(int port) {
  const int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval limit{patience / 1s, 0};
  setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  const sockaddr_in address{AF_INET, htons(static_cast<in_port_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(peer, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return peer;
  close(peer);
  return -1;
}

HttpReply http_get(int port, std::string_view path) {
  const int peer = connect_to(port);
  if (peer < 0) return {};
  const std::string request = fmt::format("GET {} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n", path);
  send(peer, request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = recv(peer, buffer.data(), buffer.size(), 0)) > 0;) {
    reply.append(buffer.data(), static_cast<std::size_t>(size));
  }
  close(peer);

  constexpr std::string_view end_of_head = "\r\n\r\n";
  const std::size_t head_size = reply.find(end_of_head);
  if (head_size == std::string::npos) return {};
  return {std::stoi(reply.substr(reply.find(' '))), reply.substr(head_size + end_of_head.size())};
}

bool is_listening(int port) {
  const int peer = connect_to(port);
  if (peer >= 0) close(peer);
  return peer >= 0;
}

}  // namespace tidemark::test
