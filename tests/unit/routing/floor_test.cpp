// Floors, and the two ways to keep one: a token and a name.
#include "routing/names.hpp"
#include "routing/position_text.hpp"
#include "routing/token.hpp"
#include "tests/unit/routing/support.hpp"

namespace tidemark::routing {
namespace {

using Marks = std::vector<Mark>;

Marks marks_of(Names& names, std::uint64_t name) {
  Floor floor;
  names.load(name, floor);
  return floor.marks();
}

}  // namespace

TEST_CASE("a floor keeps the latest mark of each run") {
  CHECK(floor_of({{1, at(5), {}}, {2, at(4), {}}, {1, at(3), {}}}).marks() == Marks{{1, at(5), {}}, {2, at(4), {}}});
  CHECK(floor_of({{1, at(5), up_to(3)}, {1, at(4), up_to(9)}}).marks() == Marks{{1, at(5), up_to(9)}});
}

TEST_CASE("a time stands for an earlier position, and a position for no time") {
  const Mark position{1, at(5), up_to(3)};
  const Mark earlier{1, at(4), {}};
  const Mark later{1, at(6), {}};
  CHECK(floor_of({position, later}).marks() == Marks{later});
  CHECK(floor_of({position, earlier}).marks() == Marks{position, earlier});
  CHECK(floor_of({earlier, position}).marks() == Marks{earlier, position});
  CHECK(floor_of({earlier, position}).latest_inexact() == at(4));
}

TEST_CASE("too many marks become everyone, as of the latest") {
  Floor floor = floor_of({{100, at(50), {}}});
  for (RunId run = 1; run < Floor::max_marks; ++run) floor.raise({run, at(1), {}});
  REQUIRE(floor.marks().size() == Floor::max_marks);
  floor.raise({101, at(2), {}});
  CHECK(floor.marks() == Marks{Floor::everyone(at(50))});
}

TEST_CASE("a read's mark replaces only the marks that its server was known to show") {
  Floor floor = floor_of({{1, at(1), {}}, {2, at(3), {}}});
  SUBCASE("by the same marks") { floor.raise_over(floor_of({{1, at(1), {}}, {2, at(2), {}}}), {3, at(4), {}}); }
  SUBCASE("by everyone's") { floor.raise_over(floor_of({Floor::everyone(at(2))}), {3, at(4), {}}); }
  SUBCASE("not by a position") {
    floor.raise_over(floor_of({{1, at(1), {}}, {no_run, at(9), up_to(1)}}), {3, at(4), {}});
  }
  CHECK(floor.marks() == Marks{{2, at(3), {}}, {3, at(4), {}}});
}

// Tokens outlive releases, in cookies and in Redis. Add to these, and never change one.
TEST_CASE("released tokens keep their meaning") {
  const auto means = [](const std::string& token, const Marks& marks) {
    CAPTURE(token);
    CHECK(decode_token(token, at(9)).value().marks() == marks);
    CHECK(encode_token(floor_of(marks)) == token);
  };
  means("tm1.hCIjJQ", {});
  means("tm1.AAAAAAAAAAAAJJApvw", {Floor::everyone(at(9))});
  means("tm1.ASNFZ4mrze8BAAxsCaX0xP_RAciw05vrAmwjqsY",
        {{0x0123456789abcdef, at(9), up_to(*parse_lsn("16/B374D848"), postgres_origin("7000000000000000001", 2))}});
  means("tm1.AAAAAAAAAAECAAAAAAAAAAABAWQBAAAAAgAAAAMBBwAAAAAAAAACAQABrAIozbNO",
        {{1, at(9), *parse_mariadb_gtids("0-1-100,2-3-7")}, {2, at(9), *parse_mariadb_gtids("0-1-300")}});
  means("tm1.AAAAAAAAAAEDAJXH8QtZQlZTAQMBsusLeRmgEgUBBQEHB6DZbE4",
        {{1, at(9), *parse_mysql_gtids("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:7:tag:1-3")}});
}

TEST_CASE("a floor too large for a token comes back as everyone") {
  Position position;
  for (Origin origin = 0; origin < max_token_size; ++origin) position.merge(up_to(1, origin));
  CHECK(decode_token(encode_token(floor_of({{1, at(1), position}})), at(9)).value().marks() ==
        Marks{Floor::everyone(at(9))});
}

TEST_CASE("a name counts as everyone up to the last thing that was forgotten") {
  Names names(2, at(1));
  CHECK(marks_of(names, 10) == Marks{Floor::everyone(at(1))});
  names.raise(10, {}, {7, at(2), {}}, Habit{2});
  names.raise(11, {}, {7, at(3), {}}, std::nullopt);
  names.raise(10, {}, {7, at(4), {}}, std::nullopt);
  names.raise(12, {}, {7, at(5), {}}, std::nullopt);
  CHECK(marks_of(names, 10) == Marks{Floor::everyone(at(1)), {7, at(4), {}}});
  CHECK(marks_of(names, 11) == Marks{Floor::everyone(at(3))});
  Floor floor;
  CHECK(names.load(10, floor).value().replica == 2);

  names.raise(11, {}, {8, at(6), {}}, std::nullopt);
  CHECK(marks_of(names, 11) == Marks{Floor::everyone(at(3)), {8, at(6), {}}});
}

}  // namespace tidemark::routing
