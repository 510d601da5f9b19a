#include "proxy/server/queueing.hpp"

#include <doctest/doctest.h>

namespace tidemark {

using namespace std::chrono_literals;

TEST_CASE("a server's distance follows its quickest probes") {
  Queueing queueing;
  queueing.note_probe(1, 5ms);
  queueing.note_probe(1, 1ms);
  CHECK(queueing.less_distance(1, 1500us) == 500us);
  CHECK(queueing.less_distance(1, 500us) == 0us);
  CHECK(queueing.less_distance(2, 500us) == 500us);
  queueing.note_probe(1, 1s);
  CHECK(queueing.less_distance(1, 1500us) > 400us);
  for (int probe = 0; probe < 100; ++probe) queueing.note_probe(1, 2ms);
  CHECK(queueing.less_distance(1, 2500us) == 500us);
}

TEST_CASE("queueing is known while it lasts") {
  Queueing queueing;
  const routing::Time now{1s};
  for (int read = 0; read < 100; ++read) queueing.note_read(1ms, now);
  CHECK(queueing.usual(now) > 900us);
  CHECK(queueing.usual(now) <= 1ms);
  CHECK(queueing.usual(now + 1s) == 0us);
  queueing.note_read(0us, now + 1s);
  CHECK(queueing.usual(now + 1s) == 0us);
}

}  // namespace tidemark
