#include "proxy/server/statement_cache.hpp"

#include <doctest/doctest.h>

namespace tidemark {

TEST_CASE("a full cache drops the statement that was used longest ago") {
  Interner<const SharedStatement> known;
  const auto numbered = [&](std::size_t number) { return share_statement(known, std::to_string(number), 0); };
  StatementCache<std::size_t> cache;
  for (std::size_t number = 0; number < cache.capacity; ++number) CHECK_FALSE(cache.put(numbered(number), number));
  REQUIRE(cache.find(numbered(0)) != nullptr);
  CHECK(cache.put(numbered(1000), 1000) == 1);
  CHECK(cache.find(numbered(1)) == nullptr);
  CHECK(cache.put(numbered(0), 7) == 0);
  CHECK(*cache.find(numbered(0)) == 7);
  CHECK(cache.find(share_statement(known, "0", 1)) == nullptr);
}

TEST_CASE("a large statement makes way for the next once no client has it") {
  Interner<const SharedStatement> known;
  const auto large = [&] { return share_statement(known, std::string(1 << 20, 'x'), 0); };
  StatementCache<int> cache;
  const auto first = large();
  CHECK_FALSE(cache.put(first, 1));
  CHECK_FALSE(cache.put(share_statement(known, "small", 0), 2));
  CHECK(cache.put(first, 3) == 1);
  CHECK_FALSE(cache.put(large(), 4));
  CHECK(cache.put(large(), 5) == 4);
  CHECK(cache.find(first) != nullptr);
}

}  // namespace tidemark
