#include "proxy/verify/connection.hpp"

#include <array>
#include <string_view>

#include "proxy/config/url.hpp"

namespace tidemark::verify {
namespace {

std::string conninfo(const DatabaseUrl& url, const Patience& patience) {
  std::string text;
  const auto add = [&](std::string_view keyword, std::string_view value) {
    if (value.empty()) return;
    text.append(keyword).append("='");
    for (const char character : value) {
      if (character == '\'' || character == '\\') text += '\\';
      text += character;
    }
    text += "' ";
  };
  const std::string& host = url.address.host;
  if (url.address.is_unix()) {
    // libpq takes the socket FOLDER/.s.PGSQL.PORT as a folder and a port.
    add("host", host.substr(0, host.rfind('/')));
    add("port", host.substr(host.rfind('.') + 1));
  } else {
    add("host", host);
    add("port", std::to_string(url.address.port));
  }
  constexpr std::array ssl_modes{"disable", "prefer", "require", "verify-ca", "verify-full"};
  add("user", url.user);
  add("password", url.password);
  add("dbname", url.database);
  add("sslmode", ssl_modes.at(static_cast<std::size_t>(url.tls.mode)));
  add("sslrootcert", url.tls.ca_file);
  add("sslcert", url.tls.cert_file);
  add("sslkey", url.tls.key_file);
  add("connect_timeout", std::to_string(patience.connect.count()));
  add("keepalives_idle", "1");
  add("keepalives_interval", "1");
  add("tcp_user_timeout", std::to_string(std::chrono::milliseconds(patience.connect).count()));
  return text;
}

}  // namespace

std::unique_ptr<Connection> connect(const DatabaseUrl& url, const Patience& patience) {
  return url.protocol == Protocol::mysql ? connect_mysql(url, patience) : connect_postgres(conninfo(url, patience));
}

}  // namespace tidemark::verify
