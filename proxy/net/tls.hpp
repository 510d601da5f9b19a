#pragma once

#include <memory>
#include <string>

#include "proxy/net/tls_options.hpp"

struct ssl_ctx_st;

namespace tidemark::net {

// Certificates and rules for one side of TLS 1.2 or later. Threads may share it, and copies are cheap.
// The constructors throw std::runtime_error, naming the file and the cause.
class TlsContext {
 public:
  explicit TlsContext(const ListenTls& options);
  explicit TlsContext(const ConnectTls& options);

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
  bool accepts_ = false;
  bool checks_host_ = false;
};

}  // namespace tidemark::net
