#include "routing/token.hpp"

#include <algorithm>
#include <utility>

#include "protocol/bytes.hpp"
#include "routing/hash.hpp"

namespace tidemark::routing {
namespace {

constexpr std::string_view prefix = "tm1.";
constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::size_t checksum_size = 4;

std::string to_base64url(std::string_view bytes) {
  std::string text;
  unsigned bits = 0;
  unsigned held = 0;
  for (const char c : bytes) {
    bits = bits << 8 | static_cast<std::uint8_t>(c);
    for (held += 8; held >= 6; held -= 6) text += alphabet[bits >> (held - 6) & 63];
  }
  if (held > 0) text += alphabet[bits << (6 - held) & 63];
  return text;
}

std::optional<std::string> from_base64url(std::string_view text) {
  std::string bytes;
  unsigned bits = 0;
  unsigned held = 0;
  for (const char c : text) {
    const std::size_t value = alphabet.find(c);
    if (value == std::string_view::npos) return std::nullopt;
    bits = bits << 6 | static_cast<unsigned>(value);
    held += 6;
    if (held >= 8) bytes += static_cast<char>(bits >> (held -= 8));
  }
  if (held >= 6 || (bits & ((1U << held) - 1)) != 0) return std::nullopt;
  return bytes;
}

void write_varint(Writer& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.byte(static_cast<std::uint8_t>(value | 0x80));
  out.byte(static_cast<std::uint8_t>(value));
}

std::uint64_t read_varint(Reader& in) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t byte = in.byte();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  in.fail();
  return 0;
}

std::uint32_t checksum(std::string_view bytes) { return static_cast<std::uint32_t>(stable_hash(bytes)); }

std::string encode(const Floor& floor) {
  std::string bytes;
  Writer out(bytes);
  std::vector<Origin> origins;
  for (const Mark& mark : floor.marks()) {
    out.big<8>(mark.run);
    write_varint(out, mark.position.spans().size());
    for (const Span& span : mark.position.spans()) {
      // An origin is spelled out where it first appears, and is an index from then on.
      const auto index = static_cast<std::size_t>(std::ranges::find(origins, span.origin) - origins.begin());
      write_varint(out, index);
      if (index == origins.size()) out.big<8>(origins.emplace_back(span.origin));
      write_varint(out, span.first);
      write_varint(out, span.last);
    }
  }
  out.big<checksum_size>(checksum(bytes));
  return std::string(prefix) + to_base64url(bytes);
}

}  // namespace

std::string encode_token(const Floor& floor) {
  std::string token = encode(floor);
  if (token.size() <= max_token_size) return token;
  Floor everyone;
  everyone.raise(Floor::everyone(never));
  return encode(everyone);
}

std::optional<Floor> decode_token(std::string_view token, Time now) {
  if (token.size() > max_token_size || !token.starts_with(prefix)) return std::nullopt;
  const std::optional<std::string> bytes = from_base64url(token.substr(prefix.size()));
  if (!bytes || bytes->size() < checksum_size) return std::nullopt;
  Reader whole(*bytes);
  const std::string_view body = whole.bytes(bytes->size() - checksum_size);
  if (whole.big<std::uint32_t>() != checksum(body)) return std::nullopt;

  Floor floor;
  std::vector<Origin> origins;
  Reader in(body);
  while (!in.empty()) {
    const auto run = in.big<RunId>();
    std::vector<Span> spans;
    for (std::uint64_t count = read_varint(in); count > 0 && in.ok(); --count) {
      const std::uint64_t index = read_varint(in);
      if (index > origins.size()) return std::nullopt;
      if (index == origins.size()) origins.push_back(in.big<Origin>());
      const std::uint64_t first = read_varint(in);
      const std::uint64_t last = read_varint(in);
      if (first == 0 || first > last) return std::nullopt;
      spans.push_back({origins[index], first, last});
    }
    floor.raise({run, now, Position(std::move(spans))});
  }
  return in.ok() ? std::optional(std::move(floor)) : std::nullopt;
}

}  // namespace tidemark::routing
