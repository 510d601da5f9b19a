#include "proxy/config/values.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include "protocol/sql/ascii.hpp"

namespace tidemark::config {
namespace {

constexpr std::size_t max_file_size = 1 << 20;
constexpr std::chrono::microseconds max_duration = std::chrono::hours(24 * 365);
constexpr double kibibyte = 1024;
constexpr double max_size = kibibyte * kibibyte * kibibyte * kibibyte;
constexpr std::string_view digits = "0123456789";

using Units = std::initializer_list<std::pair<std::string_view, double>>;

bool is_word(std::string_view text, std::string_view also) {
  return !text.empty() && std::ranges::all_of(text, [&](char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 || also.contains(character);
  });
}

// The sum of one or more numbers, each with its unit: 1.5s, 64 MiB, 1m30s.
std::optional<double> parse_quantity(std::string_view text, Units units) {
  double total = 0;
  do {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc() || text.front() == '-') return std::nullopt;
    text = {end, text.end()};
    const std::string_view unit = text.substr(0, text.find_first_of(digits));
    const std::string name = sql::lower_case(trim(unit));
    const auto* known = std::ranges::find_if(units, [&](const auto& each) { return each.first == name; });
    text.remove_prefix(unit.size());
    if (known == units.end() || (name.empty() && !text.empty())) return std::nullopt;
    total += number * known->second;
  } while (!text.empty());
  return total;
}

bool is_ipv6(std::string_view text) {
  in6_addr parsed{};
  return inet_pton(AF_INET6, std::string(text.substr(0, text.find('%'))).c_str(), &parsed) == 1;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string_view without_final_newline(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string expand_variables(std::string_view text, std::string (*decode)(std::string_view)) {
  std::string result;
  for (;;) {
    const std::size_t start = text.find("${");
    const std::string_view literal = text.substr(0, start);
    result += decode != nullptr ? decode(literal) : std::string(literal);
    if (start == text.npos) break;
    text.remove_prefix(start + 2);
    if (literal.ends_with('$')) {
      result += '{';
      continue;
    }
    const std::size_t end = text.find('}');
    const std::string name(text.substr(0, end));
    if (end == text.npos || !is_word(name, "_")) {
      throw ConfigError("a variable is written ${NAME}, with no default; write $${ for a literal ${");
    }
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) throw ConfigError(fmt::format("the environment variable {} is not set", name));
    result += without_final_newline(value);
    text.remove_prefix(end + 1);
  }
  if (result.contains('\0')) throw ConfigError("a value cannot hold a zero byte");
  return result;
}

std::string read_file(const std::filesystem::path& path) {
  if (path.string().contains("://")) throw ConfigError("expected the path of a file, not a URL");
  std::string content(max_file_size + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(content.data(), static_cast<std::streamsize>(content.size()));
  if (file.fail() && !file.eof()) {
    throw ConfigError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  if (!file.eof()) throw ConfigError(fmt::format("{} is larger than {} bytes", path.string(), max_file_size));
  return content.substr(0, static_cast<std::size_t>(file.gcount()));
}

unsigned parse_number(std::string_view text, unsigned least, unsigned most) {
  std::string plain(text);
  std::erase(plain, '_');
  text = plain;
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    throw ConfigError(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return number;
}

std::chrono::microseconds parse_duration(std::string_view text) {
  if (text == "0") return {};
  const auto microseconds = parse_quantity(
      text, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}, {"sec", 1e6}, {"m", 60e6}, {"min", 60e6}, {"h", 36e8}, {"d", 864e8}});
  if (!microseconds || !(*microseconds <= static_cast<double>(max_duration.count()))) {
    throw ConfigError("expected a time of up to 365d with its unit (us, ms, s, m, h or d), such as 50ms or 1.5s");
  }
  return std::chrono::round<std::chrono::microseconds>(std::chrono::duration<double, std::micro>(*microseconds));
}

std::size_t parse_size(std::string_view text) {
  constexpr double mebibyte = kibibyte * kibibyte;
  constexpr double gibibyte = mebibyte * kibibyte;
  const Units units{{"", 1},          {"b", 1},          {"kb", 1e3},       {"mb", 1e6},      {"gb", 1e9},
                    {"k", kibibyte},  {"m", mebibyte},   {"g", gibibyte},   {"ki", kibibyte}, {"mi", mebibyte},
                    {"gi", gibibyte}, {"kib", kibibyte}, {"mib", mebibyte}, {"gib", gibibyte}};
  const auto bytes = parse_quantity(text, units);
  if (!bytes || !(*bytes >= kibibyte && *bytes <= max_size)) {
    throw ConfigError("expected a size from 1KiB to 1024GiB, such as 64MiB");
  }
  return static_cast<std::size_t>(*bytes);
}

bool parse_bool(std::string_view text) {
  return parse_choice<bool>(
      text, {{"true", true}, {"false", false}, {"yes", true}, {"no", false}, {"on", true}, {"off", false}});
}

net::ConnectTls::Mode parse_tls_mode(std::string_view text) {
  using Mode = net::ConnectTls::Mode;
  std::string name(text);
  std::ranges::replace(name, '_', '-');
  return parse_choice<Mode>(name, {{"disable", Mode::disable},
                                   {"prefer", Mode::prefer},
                                   {"require", Mode::require},
                                   {"verify-ca", Mode::verify_ca},
                                   {"verify-full", Mode::verify_full},
                                   {"disabled", Mode::disable},
                                   {"preferred", Mode::prefer},
                                   {"required", Mode::require},
                                   {"verify-identity", Mode::verify_full}});
}

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc() || end != text.end() || port == 0) throw ConfigError("a port is a number from 1 to 65535");
  return port;
}

net::Address parse_address(std::string_view text, std::uint16_t default_port) {
  if (is_ipv6(text)) return {std::string(text), default_port};
  const std::size_t colon = text.rfind(':');
  if (text.starts_with('/')) {
    const bool has_port = colon != text.npos && text.find_first_not_of(digits, colon + 1) == text.npos;
    if (!has_port) return {std::string(text), default_port};
    return {std::string(text.substr(0, colon)), parse_port(text.substr(colon + 1))};
  }
  const bool has_port = colon != text.npos && !text.ends_with(']');
  const std::string_view host = has_port ? text.substr(0, colon) : text;
  const bool bracketed = host.starts_with('[') && host.ends_with(']') && is_ipv6(host.substr(1, host.size() - 2));
  if (!bracketed && (!is_word(host, "._-") || host.find_first_not_of(digits) == host.npos)) {
    throw ConfigError("expected one host, host:port, [IPv6]:port or the path of a socket");
  }
  return {bracketed ? std::string(host.substr(1, host.size() - 2)) : sql::lower_case(host),
          has_port ? parse_port(text.substr(colon + 1)) : default_port};
}

net::Address locate_socket(net::Address address, Protocol protocol) {
  if (!address.is_unix()) return address;
  constexpr std::string_view postgres_prefix = ".s.PGSQL.";
  std::filesystem::path path(address.host);
  if (protocol == Protocol::postgres && !path.filename().string().starts_with(postgres_prefix)) {
    path /= fmt::format("{}{}", postgres_prefix, address.port);
  }
  address = {path.lexically_normal().string(), 0};
  if (address.host.size() >= sizeof(sockaddr_un::sun_path)) {
    throw ConfigError(fmt::format("the path of a socket has at most {} bytes", sizeof(sockaddr_un::sun_path) - 1));
  }
  return address;
}

}  // namespace tidemark::config
