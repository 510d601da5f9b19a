#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "protocol/login.hpp"
#include "protocol/mysql/handshake.hpp"

namespace tidemark::mysql {

// A client logs in to the proxy. `done` comes before the final OK or ERR, which the caller sends with next_sequence().
// A client does not wait between asking for TLS and starting it: at `start_tls`, what is left in `in` is TLS's.
class ClientLogin final : public Login {
 public:
  struct Options {
    Greeting greeting;           // the Source's, with the proxy's connection id; offered_capabilities() is applied here
    TlsUse tls = TlsUse::never;  // `always` refuses clear text, except on a Unix socket
    bool unix_socket = false;
    std::function<const std::string*(std::string_view user)> password_of = {};  // null for an unknown user
  };

  explicit ClientLogin(Options options);

  Step advance(std::string_view& in, std::string& out) override;

  // After `done`: starts over from a COM_CHANGE_USER and its Frame::sequence. Call advance() next, as for a login.
  void change_user(std::string_view payload, std::uint8_t sequence);

  const Hello& hello() const { return hello_; }
  std::uint8_t next_sequence() const { return sequence_; }

 private:
  enum class State : std::uint8_t { greet, hello, change_user, bad_change_user, switched };

  Step on_hello(std::string_view payload, std::string& out);
  Step check_or_switch(std::string& out);
  Step check(std::string& out);
  Step refuse(std::string& out, SqlError error);

  Options options_;
  State state_ = State::greet;
  std::uint8_t sequence_ = 0;
  bool encrypted_ = false;
  PluginData challenge_;
  PluginData answer_;
  Hello hello_;
};

}  // namespace tidemark::mysql
