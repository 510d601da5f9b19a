#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/un.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "proxy/net/byte_queue.hpp"
#include "proxy/net/descriptor.hpp"
#include "tests/unit/net/loopback.hpp"

using namespace tidemark::net;
using namespace tidemark::net::test;

namespace {

void drop(Accepted /*socket*/) {}

}  // namespace

TEST_CASE("an address as text") {
  CHECK(Address{"db1", 5432}.text() == "db1:5432");
  CHECK(Address{"::1", 5432}.text() == "[::1]:5432");
  CHECK(Address{"/run/db", 5432}.text() == "/run/db");
}

TEST_CASE("a byte queue keeps its order, and no more room than it needs") {
  const std::string bytes = numbered(100'000);
  ByteQueue queue;
  std::size_t read = 0;
  for (std::size_t written = 0; written < bytes.size(); written += 700) {
    queue.append(bytes.substr(written, 700));
    REQUIRE(queue.view() == bytes.substr(read, queue.size()));
    const std::size_t count = queue.size() - written % 300;
    queue.consume(count);
    read += count;
  }
  CHECK(read + queue.size() == bytes.size());
  CHECK(queue.capacity() <= 2000);
}

TEST_CASE("a loop lets events gather after a small batch, once that batch's work is done") {
  Loop loop;
  constexpr std::chrono::milliseconds pause{20};
  loop.gather_events([&] { return pause; });
  Clock::time_point served;
  loop.post([&] {
    loop.defer([&] {
      served = Clock::now();
      loop.stop();
    });
  });
  loop.run();
  CHECK(Clock::now() - served >= pause);
}

TEST_CASE("another thread posts tasks and stops the loop") {
  Loop loop;
  int count = 0;
  std::jthread other([&] {
    for (int i = 0; i < 1000; ++i) loop.post([&, i] { count += count == i ? 1 : 0; });
    loop.stop();
  });
  loop.run();
  CHECK(count == 1000);
}

TEST_CASE("tasks that defer for ever starve neither timers nor signals") {
  Loop loop;
  int rounds = 0;
  const std::function<void()> again = [&] {
    ++rounds;
    loop.defer(again);
  };
  loop.defer(again);
  loop.on_termination([&] { loop.stop(); });
  Timer timer(loop, [] { std::raise(SIGTERM); });
  timer.set(Clock::now() + 10ms);
  loop.run();
  CHECK(rounds > 1);
}

TEST_CASE("timers") {
  Loop loop;
  std::string fired;
  Timer a(loop, [&] { fired += 'a'; });
  auto b = std::make_unique<Timer>(loop, [&] { fired += 'b'; });
  const Clock::time_point start = Clock::now();

  SUBCASE("fire in order, once, and never early") {
    a.set(start + 1ms);
    a.set(start + 30ms);
    b->set(start + 10ms);
    run_until(loop, [&] { return fired.size() == 2; });
    CHECK(Clock::now() >= start + 30ms);
    CHECK(fired == "ba");
  }
  SUBCASE("set_by only brings one forward") {
    a.set_by(start + 1ms);
    a.set_by(start + 1h);
    b->set(start + 1h);
    b->set_by(Clock::time_point{});
    run_until(loop, [&] { return fired == "ba"; });
  }
  SUBCASE("one that is due can be cancelled or destroyed, also by itself") {
    std::unique_ptr<Timer> first;
    first = std::make_unique<Timer>(loop, [&] {
      first.reset();
      a.cancel();
      b.reset();
      fired += '1';
    });
    first->set(start - 1ms);
    a.set(start);
    b->set(start);
    run_for(loop, 10ms);
    CHECK(fired == "1");
  }
}

TEST_CASE("a listener says why it cannot bind") {
  Loop loop;
  const Listener first(loop, {"127.0.0.1", 0}, drop);
  const std::string in_use = "cannot listen on " + first.address().text() + ": Address already in use";
  CHECK_THROWS_WITH(Listener(loop, first.address(), drop), in_use.c_str());
  CHECK_THROWS_WITH(Listener(loop, {'/' + std::string(200, 'x'), 0}, drop), doctest::Contains("too long"));
}

TEST_CASE("a listener replaces only a stale socket file") {
  const Folder folder;
  const Address address{folder.file("socket"), 0};
  Loop loop;
  SUBCASE("stale") {
    sockaddr_un path{AF_UNIX, {}};
    address.host.copy(path.sun_path, sizeof(path.sun_path) - 1);
    REQUIRE(::bind(Descriptor(::socket(AF_UNIX, SOCK_STREAM, 0)).get(), reinterpret_cast<sockaddr*>(&path),
                   sizeof(path)) == 0);
    {
      const Listener listener(loop, address, drop);
      CHECK(std::filesystem::status(address.host).permissions() == std::filesystem::perms::all);
    }
    CHECK_FALSE(std::filesystem::exists(address.host));
  }
  SUBCASE("live") {
    const Listener live(loop, address, drop);
    CHECK_THROWS_WITH(Listener(loop, address, drop), doctest::Contains("in use"));
    CHECK(std::filesystem::is_socket(address.host));
  }
  SUBCASE("not a socket") {
    std::ofstream(address.host) << "data";
    CHECK_THROWS(Listener(loop, address, drop));
    CHECK(std::filesystem::is_regular_file(address.host));
  }
}

TEST_CASE("a listener accepts again after descriptors ran out") {
  Loop loop;
  int accepted = 0;
  const Listener listener(loop, {"127.0.0.1", 0}, [&](Accepted) { ++accepted; });
  const Descriptor client(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in target{AF_INET, htons(listener.address().port), {htonl(INADDR_LOOPBACK)}, {}};
  run_for(loop, 1ms);  // a sanitizer needs a descriptor when it first sees a type
  REQUIRE(::connect(client.get(), reinterpret_cast<sockaddr*>(&target), sizeof(target)) == 0);

  rlimit usual{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit none{0, usual.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &none) == 0);
  run_for(loop, 20ms);
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &usual) == 0);
  CHECK(accepted == 0);
  run_until(loop, [&] { return accepted == 1; });
}
