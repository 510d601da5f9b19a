#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/net/byte_queue.hpp"
#include "proxy/net/tls.hpp"

struct bio_st;
struct ssl_st;

namespace tidemark::net {

// One connection's TLS, without I/O. Whatever must go to the peer is appended to `wire`.
class TlsSession {
 public:
  TlsSession(const TlsContext& context, const std::string& host, ByteQueue& wire);
  TlsSession(const TlsSession&) = delete;

  void receive(std::string_view encrypted, ByteQueue& plain);
  void send(std::string_view plain);
  void say_goodbye();

  std::size_t held() const { return held_.size(); }  // given to send(), and waiting for the handshake
  bool ended() const { return !end_reason_.empty(); }
  const std::string& end_reason() const { return end_reason_; }

 private:
  static bio_st* make_bio(TlsSession* session);
  bool encrypt(std::string_view plain);
  bool succeeded(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  ByteQueue& wire_;
  std::string_view incoming_;
  std::string held_;
  std::string end_reason_;
};

}  // namespace tidemark::net
