#pragma once

#include <cstdint>
#include <string>

namespace tidemark::net {

// TLS towards clients. It is offered when there is a certificate.
struct ListenTls {
  std::string cert_file;
  std::string key_file;
  std::string ca_file;  // if given, a client must show a certificate that it signed
  bool required = false;
};

// TLS towards servers.
struct ConnectTls {
  enum class Mode : std::uint8_t { disable, prefer, require, verify_ca, verify_full } mode = Mode::prefer;
  std::string ca_file;  // empty: the system's store
  std::string cert_file;
  std::string key_file;
};

}  // namespace tidemark::net
