#include "proxy/client/short_reads.hpp"

#include <doctest/doctest.h>

namespace tidemark {

using namespace std::chrono_literals;

TEST_CASE("a new read proves short in one run, and one that has been slow in two") {
  ShortReads reads;
  CHECK_FALSE(reads.is_short(7));
  reads.note(7, 1ms);
  CHECK(reads.is_short(7));
  CHECK_FALSE(reads.is_short(8));
  reads.note(7, 3ms);
  reads.note(7, 1ms);
  CHECK_FALSE(reads.is_short(7));
  reads.note(7, 1ms);
  CHECK(reads.is_short(7));
}

}  // namespace tidemark
