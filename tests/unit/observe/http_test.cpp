#include <doctest/doctest.h>

#include <list>

#include "proxy/runtime/http_server.hpp"
#include "tests/unit/net/loopback.hpp"

namespace tidemark::net::test {
namespace {

struct Site {
  Peer& connect() {
    Peer& peer = peers.emplace_back(loop);
    peer.stream->connect(address);
    run_until(loop, [&] { return peer.connected; });
    return peer;
  }

  std::string reply_to(const Peer& peer) {
    run_until(loop, [&] { return peer.closed.has_value(); });
    return std::string(peer.stream->input());
  }

  std::string ask(std::string_view request) {
    const Peer& peer = connect();
    peer.send(request);
    return reply_to(peer);
  }

  Folder folder;
  Address address{folder.file("http")};
  Loop loop;
  HttpServer server{loop, address, [](std::string_view path) { return HttpReply{503, "text/x", std::string(path)}; }};
  std::list<Peer> peers;
};

TEST_CASE_FIXTURE(Site, "the handler gets the path, and gives the reply") {
  const std::string reply = ask("GET /readyz?verbose HTTP/1.1\r\nHost: a\r\n\r\n");
  CHECK(reply.starts_with("HTTP/1.1 503 "));
  CHECK(reply.find("Content-Type: text/x\r\n") != reply.npos);
  CHECK(reply.ends_with("Content-Length: 7\r\n\r\n/readyz"));
  CHECK(ask("HEAD /readyz HTTP/1.0\r\n\r\n").ends_with("Content-Length: 7\r\n\r\n"));
}

TEST_CASE_FIXTURE(Site, "a request may arrive a byte at a time") {
  const Peer& peer = connect();
  for (const char& byte : std::string_view("GET /livez HTTP/1.1\r\nHost: a\r\n\r\n")) {
    peer.send({&byte, 1});
    run_for(loop, 1ms);
  }
  CHECK(reply_to(peer).ends_with("/livez"));
}

TEST_CASE_FIXTURE(Site, "other methods, and malformed or oversized requests, are refused") {
  CHECK(ask("POST /metrics HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405 "));
  CHECK(ask("SELECT 1;\r\n\r\n").starts_with("HTTP/1.1 400 "));
  CHECK(ask("GET / HTTP/1.1\r\nCookie: " + std::string(10'000, 'x')).starts_with("HTTP/1.1 400 "));
}

TEST_CASE_FIXTURE(Site, "idle connections cannot keep a health check out") {
  for (int idle = 0; idle < 300; ++idle) connect();
  CHECK(ask("GET /livez HTTP/1.0\r\n\r\n").ends_with("/livez"));
  CHECK(peers.front().closed.has_value());
}

TEST_CASE_FIXTURE(Site, "an address in use is refused with the cause") {
  CHECK_THROWS_WITH(HttpServer(loop, address, {}), doctest::Contains("Address already in use"));
}

}  // namespace
}  // namespace tidemark::net::test
