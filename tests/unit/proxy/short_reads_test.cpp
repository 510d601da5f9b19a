#include "proxy/client/short_reads.hpp"

#include <doctest/doctest.h>

namespace tidemark {

using namespace std::chrono_literals;

TEST_CASE("a new read proves short in one run, and one that has been slow in two") {
  ShortReads reads;
  CHECK_FALSE(reads.is_short(7));
  reads.note(7, 1ms, 1ms);
  CHECK(reads.is_short(7));
  CHECK_FALSE(reads.is_short(8));
  reads.note(7, 3ms, 3ms);
  reads.note(7, 1ms, 1ms);
  CHECK_FALSE(reads.is_short(7));
  reads.note(7, 1ms, 1ms);
  CHECK(reads.is_short(7));
}

TEST_CASE("the more work a read takes, the fewer of it queue on one connection") {
  ShortReads reads;
  reads.note(7, 1500us, 1500us);
  CHECK(reads.queue_length(7) >= 16);
  for (int read = 0; read < 8; ++read) reads.note(7, 1500us, 1500us);
  CHECK(reads.is_short(7));
  CHECK(reads.queue_length(7) == 1);
  reads.note(7, 1500us, 250us);
  CHECK(reads.queue_length(7) == 4);
}

}  // namespace tidemark
