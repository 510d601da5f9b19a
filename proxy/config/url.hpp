#pragma once

#include <string>
#include <string_view>

#include "proxy/config/config.hpp"
#include "proxy/config/error.hpp"

namespace tidemark {

// mysql://, mariadb://, postgres:// or postgresql://, then [user[:password]@]host[:port][/database][?name=value&...].
struct DatabaseUrl {
  Protocol protocol = Protocol::postgres;
  std::string user;
  std::string password;
  net::Address address;    // with the protocol's usual port if none is given; a Unix socket by the path of its file
  std::uint16_t port = 0;  // also where `address` is a Unix socket, and so has none
  std::string database;    // on PostgreSQL the user's name if none is given
  net::ConnectTls tls;
};

// Both expand ${VAR}, and throw ConfigError, whose message never holds the password.
DatabaseUrl parse_database_url(std::string_view text);
Config::Redis parse_redis_url(std::string_view text);

}  // namespace tidemark
