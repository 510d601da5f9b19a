#include <malloc.h>

#include "tests/unit/net/loopback.hpp"

using namespace tidemark::net;
using namespace tidemark::net::test;

TEST_CASE("bytes go both ways by address, by name and by Unix socket") {
  const Folder folder;
  for (const Address& address : {Address{"127.0.0.1", 0}, Address{"localhost", 0}, Address{folder.file("s"), 0}}) {
    Loopback link(address);
    link.client.send("ping");
    link.await_input(link.server, "ping");
    link.server.stream->consume(2);
    link.client.send("!");
    link.await_input(link.server, "ng!");
    link.server.stream->output() = "pong";
    link.server.stream->flush_soon();
    link.await_input(link.client, "pong");

    CHECK(link.client.drains == 0);
    CHECK(link.server.stream->is_unix() == address.is_unix());
    CHECK(link.client.stream->peer() == link.listener.address().text());
    if (address.host == "127.0.0.1") CHECK(link.server.stream->peer().starts_with("127.0.0.1:"));
  }
}

TEST_CASE("a failure to connect is reported from the loop, and the stream can try again") {
  const Folder folder;
  Loopback link;
  const Address vacated = Listener(link.loop, {"127.0.0.1", 0}, [](Accepted) {}).address();
  Peer peer(link.loop);
  for (const auto& [address, cause] : {std::pair(vacated, "Connection refused"),
                                       std::pair(Address{folder.file("none"), 0}, "No such file or directory")}) {
    peer.stream->connect(address);
    CHECK_FALSE(peer.closed.has_value());
    CHECK(link.await_close(peer) == cause);
    CHECK_FALSE(peer.connected);
    peer.closed.reset();
  }
  peer.stream->connect(link.listener.address());
  peer.send("sent while connecting");
  link.await_input(link.server, "sent while connecting");
}

TEST_CASE("a stream may be destroyed while it connects") {
  Loopback link;
  for (const char* host : {"127.0.0.1", "localhost"}) {
    Peer peer(link.loop);
    peer.stream->connect({host, link.listener.address().port});
    peer.stream.reset();
    run_for(link.loop, 20ms);
    CHECK_FALSE(peer.connected);
    CHECK_FALSE(peer.closed.has_value());
  }
}

TEST_CASE("deferred tasks and flushes follow all the events of a batch") {
  const Folder folder;
  Loopback link({folder.file("s"), 0});  // where bytes have arrived when send() returns
  std::string order;
  link.client.after_input = link.server.after_input = [&] {
    order += 'i';
    link.loop.defer([&] { order += link.client.stream->output(); });
    link.client.stream->output() += 'o';
    link.client.stream->flush_soon();
    if (order.size() == 2) link.server.stream->pause();
  };
  link.client.send("a");
  link.server.send("b");
  run_until(link.loop, [&] { return order.size() >= 6; });
  CHECK(order == "iioooo");
  CHECK(link.client.stream->output().empty());
}

TEST_CASE("a paused reader holds its writer back") {
  Loopback link;
  const std::string bytes = numbered(more_than_sockets_hold);
  link.server.stream->pause();
  link.client.send(bytes);
  link.client.send("end");
  run_for(link.loop, 20ms);
  CHECK(link.server.inputs == 0);
  CHECK(link.client.stream->backlog() > 0);
  CHECK(link.client.drains == 0);

  link.server.stream->resume();
  link.await_input(link.server, bytes + "end");
  CHECK(link.client.stream->backlog() == 0);
  CHECK(link.client.drains == 1);
}

TEST_CASE("buffers are given back after a large transfer, and unconsumed input stays in place") {
  Loopback link;
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  link.server.send(numbered(5000));
  link.await_input(link.client, numbered(5000));
  const std::string_view held = link.client.stream->input();
  const std::size_t before = heap();

  link.client.send(numbered(more_than_sockets_hold));
  link.await_input(link.server, numbered(more_than_sockets_hold));
  link.server.stream->consume(more_than_sockets_hold);
  run_until(link.loop, [&] { return heap() < before + 65'536; });
  CHECK(link.client.stream->input().data() == held.data());
}

TEST_CASE("resume() does not announce old input again") {
  Loopback link;
  link.client.send("old");
  link.await_input(link.server, "old");
  link.server.stream->pause();
  link.server.stream->resume();
  run_for(link.loop, 10ms);
  CHECK(link.server.inputs == 1);
}

TEST_CASE("a peer's last words come before the news of its end") {
  Loopback link;
  link.server.stream->pause();
  link.client.send("bye");
  link.client.stream.reset();
  SUBCASE("when it is only read") {}
  SUBCASE("when writing to it fails first") {
    link.server.send(numbered(more_than_sockets_hold));
    run_until(link.loop, [&] { return link.server.drains == 1; });
  }
  run_for(link.loop, 10ms);
  CHECK_FALSE(link.server.closed.has_value());
  link.server.stream->resume();
  link.await_close(link.server);
  CHECK(link.server.stream->input() == "bye");
}

TEST_CASE("a paused writer learns that its peer is gone") {
  Loopback link;
  link.server.stream->pause();
  link.server.send(numbered(more_than_sockets_hold));
  link.client.stream.reset();
  CHECK_FALSE(link.await_close(link.server).empty());
}

TEST_CASE("close() sends everything, though input is unread and the stream is destroyed") {
  Loopback link;
  const std::string bytes = numbered(more_than_sockets_hold);
  link.server.stream->pause();
  link.client.send("never read");
  link.client.after_input = [&] { link.client.send("more"); };
  link.server.stream->output() = bytes;
  link.server.stream->close();
  link.server.stream.reset();
  link.await_close(link.client);
  link.await_input(link.client, bytes);
  CHECK(link.server.inputs + link.server.drains == 0);
  CHECK_FALSE(link.server.closed.has_value());
}

TEST_CASE("close() gives up on a peer that does not read") {
  Loopback link;
  link.client.stream->pause();
  link.server.send(numbered(more_than_sockets_hold));
  link.server.stream->close();
  run_until(link.loop, [&] {
    link.client.send("still there?");
    return link.client.drains > 0 || link.client.closed;
  });
}

TEST_CASE("a handler may destroy its own stream, and one whose event is still to come") {
  Loopback link;
  link.client.after_input = link.server.after_input = [&] {
    link.client.stream->flush_soon();
    link.client.stream.reset();
    link.server.stream.reset();
  };
  link.client.send("a");
  link.server.send("b");
  run_until(link.loop, [&] { return !link.client.stream; });
  run_for(link.loop, 10ms);
  CHECK(link.client.inputs + link.server.inputs == 1);
}
