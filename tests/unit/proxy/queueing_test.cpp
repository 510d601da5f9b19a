#include "proxy/server/queueing.hpp"

#include <doctest/doctest.h>

namespace tidemark {

using namespace std::chrono_literals;

TEST_CASE("neither a Replica's distance nor a read's own work is queueing") {
  Queueing queueing;
  const routing::Time now{1s};
  for (int read = 0; read < 200; ++read) {
    queueing.note(1, 100us, 0us, now);
    queueing.note(1, 1500us, 0us, now);
    queueing.note(2, 1500us, 1400us, now);
  }
  CHECK(queueing.usual(now) == 0us);
}

TEST_CASE("queueing is known while it lasts") {
  Queueing queueing;
  const routing::Time now{1s};
  queueing.note(1, 100us, 0us, now);
  for (int read = 0; read < 100; ++read) queueing.note(1, 1100us, 1000us, now);
  CHECK(queueing.usual(now) > 800us);
  CHECK(queueing.usual(now) <= 1000us);
  CHECK(queueing.usual(now + 1s) == 0us);
  queueing.note(1, 100us, 0us, now + 1s);
  CHECK(queueing.usual(now + 1s) == 0us);
}

}  // namespace tidemark
