#pragma once

#include "protocol/bytes.hpp"
#include "protocol/login.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {

// The first three bytes of an input.
struct Choices {
  Choices(Reader& in, int sides) : side(in.byte() % sides), transport(in.byte()), step(in.byte()) {}

  TlsUse tls() const { return static_cast<TlsUse>(transport % 3); }
  bool unix_socket() const { return transport >= 128; }

  int side;
  std::uint8_t transport;
  std::uint8_t step;
};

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
