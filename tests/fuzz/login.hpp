#pragma once

#include "protocol/login.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {

inline TlsUse tls_use(std::uint8_t choice) { return static_cast<TlsUse>(choice % 3); }

// Feeds a login until it ends or the bytes do. True if it is done.
inline bool converse(Login& login, Arrivals& peer) {
  for (std::string out;; out.clear()) {
    const Login::Step step = login.advance(peer.unread, out);
    if (step == Login::Step::done) return true;
    if (step == Login::Step::failed) return false;
    if (step == Login::Step::need_more && !peer.more()) return false;
  }
}

}  // namespace tidemark::fuzz
