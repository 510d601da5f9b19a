#include "proxy/config/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "protocol/sql/ascii.hpp"
#include "proxy/config/values.hpp"

namespace tidemark {
namespace {

using namespace config;

constexpr std::uint16_t mysql_port = 3306;
constexpr std::uint16_t postgres_port = 5432;
constexpr std::uint16_t redis_port = 6379;

// Decoded and expanded.
struct Parts {
  std::string scheme, user, password, server, path;
  std::vector<std::pair<std::string, std::string>> parameters;
};

// A % that starts no escape stands for itself, as it does in a pasted password.
std::string percent_decode(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escape =
        text.size() >= 3 && text[0] == '%' && std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
    result += escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  if (result.contains('\0')) throw ConfigError("a URL cannot hold %00");
  return result;
}

// Removes and returns what comes before the first `separator`, or all if there is none.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

// A password may hold @, / and ? unescaped, so the credentials run to the last @. But `user` and `password` can be
// parameters too, and then an @ among the parameters does not count.
std::size_t end_of_credentials(std::string_view text) {
  const std::size_t parameter =
      std::min({text.find("?user="), text.find("&user="), text.find("?password="), text.find("&password=")});
  return text.substr(0, parameter).rfind('@');
}

Parts split(std::string_view text) {
  // A variable may hold the whole URL. What comes out of a variable is never expanded again.
  text = trim(text);
  const bool from_variable = text.starts_with("${");
  const std::string whole = from_variable ? expand_variables(text) : std::string(text);
  const auto decode = [&](std::string_view part) {
    return from_variable ? percent_decode(part) : expand_variables(part, percent_decode);
  };

  text = trim(whole);
  Parts parts;
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == text.npos) return parts;
  parts.scheme = sql::lower_case(text.substr(0, scheme_end));
  text.remove_prefix(scheme_end + 3);

  if (const std::size_t end = end_of_credentials(text); end != text.npos) {
    std::string_view credentials = text.substr(0, end);
    parts.user = decode(take_until(credentials, ':'));
    parts.password = decode(credentials);
    text.remove_prefix(end + 1);
  }
  std::string_view location = take_until(text, '?');
  parts.server = decode(take_until(location, '/'));
  parts.path = decode(location);
  while (!text.empty()) {
    std::string_view parameter = take_until(text, '&');
    if (parameter.empty()) continue;
    std::string name = sql::lower_case(take_until(parameter, '='));
    std::erase_if(name, [](char character) { return character == '-' || character == '_'; });
    parts.parameters.emplace_back(std::move(name), decode(parameter));
  }
  return parts;
}

void apply_parameter(DatabaseUrl& url, const std::string& name, const std::string& value) {
  if (name == "host" || name == "socket") {
    url.address = parse_address(value, url.address.port);
  } else if (name == "port") {
    url.address.port = parse_port(value);
  } else if (name == "user") {
    url.user = value;
  } else if (name == "password") {
    url.password = value;
  } else if (name == "sslmode") {
    try {
      url.tls.mode = parse_tls_mode(value);
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("sslmode: {}", error.what()));
    }
  } else if (name == "sslrootcert" || name == "sslca") {
    url.tls.ca_file = value;
  } else if (name == "sslcert") {
    url.tls.cert_file = value;
  } else if (name == "sslkey") {
    url.tls.key_file = value;
  } else {
    // The name is left out, as it could be the tail of a password.
    throw ConfigError(
        "the URL has a parameter other than host, socket, port, user, password, sslmode, sslrootcert, ssl-ca, sslcert "
        "and sslkey");
  }
}

}  // namespace

DatabaseUrl parse_database_url(std::string_view text) {
  const Parts parts = split(text);
  DatabaseUrl url;
  if (parts.scheme == "mysql" || parts.scheme == "mariadb") {
    url.protocol = Protocol::mysql;
  } else if (parts.scheme != "postgres" && parts.scheme != "postgresql") {
    throw ConfigError("expected a URL such as postgres://user:password@host/database, or with mysql:// or mariadb://");
  }
  url.user = parts.user;
  url.password = parts.password;
  url.address.port = url.protocol == Protocol::mysql ? mysql_port : postgres_port;
  if (parts.server.starts_with(':')) {
    url.address.port = parse_port(std::string_view(parts.server).substr(1));
  } else if (!parts.server.empty()) {
    url.address = parse_address(parts.server, url.address.port);
  }
  for (const auto& [name, value] : parts.parameters) apply_parameter(url, name, value);
  if (url.address.host.empty()) throw ConfigError("the URL names no host, and no socket by ?host=/path");
  url.port = url.address.port;
  url.address = locate_socket(url.address, url.protocol);
  url.database = parts.path.empty() && url.protocol == Protocol::postgres ? url.user : parts.path;
  return url;
}

Config::Redis parse_redis_url(std::string_view text) {
  const Parts parts = split(text);
  if (parts.scheme == "rediss") throw ConfigError("TLS to Redis is not supported");
  if (parts.scheme != "redis" || !parts.parameters.empty()) {
    throw ConfigError("expected memory, none or redis://[[user]:password@]host[:port][/database]");
  }
  if (!parts.user.empty() && parts.password.empty()) {
    throw ConfigError("a Redis password follows a colon, as in redis://:password@host");
  }
  return {parse_address(parts.server, redis_port), parts.user, parts.password,
          parts.path.empty() ? 0 : parse_number(parts.path, 0, std::numeric_limits<int>::max())};
}

}  // namespace tidemark
