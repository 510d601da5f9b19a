// Positions are held against plain sets of commits.
#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "routing/hash.hpp"
#include "routing/position_text.hpp"
#include "routing/token.hpp"
#include "tests/unit/routing/support.hpp"

namespace tidemark::routing {
namespace {

using Commits = std::set<std::pair<Origin, std::uint64_t>>;

std::uint64_t below(std::uint64_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint64_t>(0, bound));
}

// Close enough together to touch and overlap.
std::vector<Span> some_spans(std::uint64_t base = 0) {
  std::vector<Span> spans(below(6));
  for (Span& span : spans) {
    span = {below(2), base + 1 + below(12), 0};
    span.last = span.first + below(5);
  }
  return spans;
}

Commits commits_in(const std::vector<Span>& spans) {
  Commits commits;
  for (const Span& span : spans) {
    for (std::uint64_t number = span.first; number <= span.last; ++number) commits.emplace(span.origin, number);
  }
  return commits;
}

Floor some_floor() {
  Floor floor;
  for (RunId run = below(Floor::max_marks); run > 0; --run) {
    floor.raise({below(2) * (run << 60) + run, at(1), Position(some_spans(below(2) * (UINT64_MAX - 20)))});
  }
  return floor;
}

std::string hex(std::uint64_t number) {
  std::ostringstream text;
  text << std::uppercase << std::hex << number;
  return text.str();
}

const std::string uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

}  // namespace

TEST_CASE("a position is a set of commits") {
  CHECK(rc::check([] {
    const std::vector<Span> left = some_spans();
    const std::vector<Span> right = some_spans();
    const Commits in_left = commits_in(left);
    const Commits in_right = commits_in(right);
    Position position(left);
    RC_ASSERT(commits_in(position.spans()) == in_left);
    RC_ASSERT(position.covers(Position(right)) == std::ranges::includes(in_left, in_right));

    position.merge(Position(right));
    std::vector<Span> singly;
    for (const Commits& commits : {in_right, in_left}) {
      for (const auto& [origin, number] : commits) singly.push_back({origin, number, number});
    }
    RC_ASSERT(commits_in(position.spans()) == commits_in(singly));
    RC_ASSERT(position == Position(singly));
  }));
}

TEST_CASE("the parts of a position") {
  CHECK(rc::check([] {
    const Position position(some_spans());
    const Position other(some_spans());
    Commits ends;
    std::vector<Span> filled;
    for (const Span& span : position.spans()) {
      if (!commits_in(other.spans()).contains({span.origin, span.last})) ends.emplace(span.origin, span.last);
      filled.push_back({span.origin, 1, span.last});
    }
    RC_ASSERT(commits_in(position.ends_outside(other).spans()) == ends);
    RC_ASSERT(commits_in(position.without_gaps().spans()) == commits_in(filled));

    Position parts = position.within_origins_of(other);
    RC_ASSERT(parts.without_origins_of(other).empty());
    RC_ASSERT(position.without_origins_of(other).within_origins_of(other).empty());
    parts.merge(position.without_origins_of(other));
    RC_ASSERT(parts == position);
  }));
}

TEST_CASE("a MySQL GTID set is read as it was written") {
  CHECK(rc::check([] {
    std::vector<Span> spans = some_spans(below(2) << 62);
    std::string text;
    for (Span& span : spans) {
      const bool tagged = span.origin == 1;
      text += (text.empty() ? "" : ",\n") + uuid + (tagged ? ":tag:" : ":") + std::to_string(span.first);
      text += span.first == span.last ? (below(2) == 0 ? "#7" : "") : "-" + std::to_string(span.last);
      span.origin = stable_hash(tagged ? uuid + "tag" : uuid);
    }
    RC_ASSERT(parse_mysql_gtids(text) == Position(spans));
  }));
}

TEST_CASE("gtid_owned runs its UUIDs together") {
  const std::string other = "12345678-0000-0000-0000-000000000002";
  CHECK(parse_mysql_gtids(uuid + ":5#3941:6#8" + other + ":7#3940" + other + ":tag:9#3939" + uuid + ":11#1") ==
        parse_mysql_gtids(uuid + ":5-6:11," + other + ":7:tag:9"));
}

TEST_CASE("a MariaDB GTID and an LSN are read as they were written") {
  CHECK(rc::check([] {
    const std::uint64_t high = below(1ULL << 32);
    const std::uint64_t low = below(1ULL << 32);
    const std::uint64_t sequence = 1 + below(UINT64_MAX);
    const std::string gtid = std::to_string(high) + "-" + std::to_string(low) + "-" + std::to_string(sequence);
    RC_ASSERT(parse_mariadb_gtids(gtid) == up_to(sequence, high << 32 | low));
    RC_ASSERT(parse_lsn(hex(high) + "/" + hex(low)) == (high << 32 | low));
  }));
}

TEST_CASE("malformed positions are refused") {
  for (const char* const intervals : {"", ":", ":0", ":5-4", ":1::2", ":1-x", ":18446744073709551616"}) {
    CHECK_FALSE(parse_mysql_gtids(uuid + intervals));
  }
  CHECK_FALSE(parse_mysql_gtids("short:1"));
  for (const char* const text : {"0-1", "0-1-x", "4294967296-1-1", "0-1-2-3"}) CHECK_FALSE(parse_mariadb_gtids(text));
  for (const char* const text : {"", "1", "1/", "/1", "1/100000000", "1/G"}) CHECK_FALSE(parse_lsn(text));
}

TEST_CASE("a token holds its floor, as of when it is brought") {
  CHECK(rc::check([] {
    const Floor floor = some_floor();
    std::vector<Mark> marks = floor.marks();
    for (Mark& mark : marks) mark.time = at(9);
    RC_ASSERT(decode_token(encode_token(floor), at(9)).value().marks() == marks);
  }));
}

TEST_CASE("a token that is altered or cut short is refused") {
  CHECK(rc::check([] {
    std::string token = encode_token(some_floor());
    const std::size_t place = below(token.size());
    RC_ASSERT(!decode_token(token.substr(0, place), at(9)));
    token[place] = static_cast<char>(token[place] ^ static_cast<char>(1 + below(127)));
    RC_ASSERT(!decode_token(token, at(9)));
  }));
}

}  // namespace tidemark::routing
