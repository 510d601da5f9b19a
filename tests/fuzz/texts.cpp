// Positions, tokens and URLs. Every parser gets the whole input.
#include "protocol/bytes.hpp"
#include "proxy/config/url.hpp"
#include "routing/hash.hpp"
#include "routing/position_text.hpp"
#include "routing/token.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

using namespace routing;
using namespace std::string_literals;

void check(const std::optional<Position>& position) {
  if (!position) return;
  expect(Position(position->spans()) == *position, "a position is in its one form");
  expect(position->without_gaps().covers(*position), "filling gaps loses nothing");
}

// No fuzzer finds a checksum by itself.
std::string sealed(std::string_view body) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string bytes(body);
  Writer(bytes).big<4>(stable_hash(body));
  std::string token = "tm1.";
  for (std::size_t bit = 0; bit < bytes.size() * 8; bit += 6) {
    const auto pair = Reader(bytes.substr(bit / 8, 2) + '\0').big<unsigned, 2>();
    token += alphabet[pair >> (10 - bit % 8) & 63];
  }
  return token;
}

void open(std::string_view token) {
  const std::optional<Floor> floor = decode_token(token, Time{});
  if (!floor) return;
  expect(floor->marks().size() <= Floor::max_marks, "a floor is bounded");
  for (const Mark& mark : floor->marks()) check(mark.position);
  expect(decode_token(encode_token(*floor), Time{}).has_value(), "a token that was made opens");
}

template <typename Parse>
void parse_url(std::string_view text, Parse parse) {
  try {
    parse(text);
  } catch (const ConfigError& error) {
    expect(*error.what() != '\0', "a refusal says why");
  }
}

}  // namespace

void run(std::string_view input) {
  check(parse_mysql_gtids(input));
  check(parse_mariadb_gtids(input));
  parse_lsn(input);
  open(input);
  open(sealed(input));
  parse_url(input, parse_database_url);
  parse_url(input, parse_redis_url);
}

std::vector<std::string> seeds() {
  const std::string marks = "run....1\2\0origin.1\1\5\0\7\x80\1run....2\0"s;
  expect(decode_token(sealed(marks), Time{}).has_value(), "the target seals tokens as Tidemark does");
  return {marks,
          sealed(marks),
          "00000000-0000-0000-0000-000000000001:1-5:7:tag:1-3,\n00000000-0000-0000-0000-000000000002:9#12",
          "0-1-100,4294967295-2-18446744073709551615",
          "16/B374D848",
          "postgresql://app:p%40ss@[::1]:5432/shop?sslmode=verify-full&sslrootcert=ca.pem",
          "postgres://app@/shop?host=/run/postgresql&port=5433",
          "mariadb://app:${PASSWORD}@db1:3306/shop?ssl-mode=REQUIRED",
          "redis://user:p@ss#@cache:6379/2"};
}

}  // namespace tidemark::fuzz
