#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/login.hpp"
#include "protocol/mysql/handshake.hpp"

namespace tidemark::mysql {

// The proxy logs in to a server. `done` comes after the server's OK.
class ServerLogin final : public Login {
 public:
  struct Options {
    std::string user;
    std::string password;
    std::string database = {};
    std::uint8_t collation = utf8mb4_general_ci;
    // Only its wire_format() counts, and a server may lack some of that: compare with capabilities(). SESSION_TRACK and
    // what the login needs are added.
    Capabilities capabilities = 0;
    std::string attributes = {};  // as in Hello
    TlsUse tls = TlsUse::never;   // a Unix socket needs none, and gets none
    bool unix_socket = false;
  };

  explicit ServerLogin(Options options);

  Step advance(std::string_view& in, std::string& out) override;

  const Greeting& greeting() const { return greeting_; }
  Capabilities capabilities() const { return hello_.capabilities; }  // as negotiated
  Status status() const { return status_; }                          // of the final OK

 private:
  enum class State : std::uint8_t { greeting, tls_started, verdict, public_key };

  Step on_packet(std::string_view payload, std::string& out);
  Step on_greeting(std::string_view payload, std::string& out);
  Step send_hello(std::string& out);
  Step on_auth_switch(std::string_view payload, std::string& out);
  Step on_more_data(std::string_view data, std::string& out);
  Step send(std::string& out, std::string_view payload);
  Step fail(std::uint16_t number, std::string_view message);

  Options options_;
  State state_ = State::greeting;
  std::uint8_t sequence_ = 0;
  std::uint8_t packets_ = 0;
  Greeting greeting_;
  PluginData challenge_;
  Hello hello_;
  Status status_ = 0;
};

}  // namespace tidemark::mysql
