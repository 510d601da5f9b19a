#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/bytes.hpp"
#include "protocol/login.hpp"
#include "protocol/postgres/messages.hpp"
#include "protocol/postgres/scram.hpp"
#include "protocol/postgres/startup.hpp"

namespace tidemark::postgres {

// How every connection to a server opens: with an SSLRequest, unless TLS is off or the socket is a Unix one.
class OutgoingLogin : public Login {
 public:
  Step advance(std::string_view& in, std::string& out) final;

 protected:
  OutgoingLogin(TlsUse tls, bool unix_socket);

  bool is_private() const { return private_; }  // TLS or a Unix socket
  Step fail(std::string_view sqlstate, std::string message);

 private:
  enum class State : std::uint8_t { ask_for_tls, await_answer, settled, opened };

  virtual void open(std::string& out) = 0;  // writes the first packet, once TLS is settled
  virtual Step converse(std::string_view& in, std::string& out) = 0;

  TlsUse tls_;
  bool private_;
  State state_;
};

// We log in to a server. It is done at ReadyForQuery.
class ServerLogin final : public OutgoingLogin {
 public:
  static constexpr std::size_t max_server_parameters = 256;

  struct Options {
    std::string user;
    std::string password;
    std::string database;
    Parameters parameters;
    TlsUse tls = TlsUse::if_possible;
    bool unix_socket = false;
  };

  // `cache` outlives the login.
  ServerLogin(Options options, ScramCache& cache);

  const Parameters& server_parameters() const { return server_parameters_; }  // from ParameterStatus
  BackendKey backend_key() const { return backend_key_; }

 private:
  enum class State : std::uint8_t { await_method, scram_first, scram_final, await_ok, authenticated };

  void open(std::string& out) override;
  Step converse(std::string_view& in, std::string& out) override;
  Step on_message(const Message& message, std::string& out);
  Step on_authentication(Reader body, std::string& out);
  Step on_method(Authentication method, Reader body, std::string& out);

  Options options_;
  ScramCache& cache_;
  State state_ = State::await_method;
  ScramClient scram_;
  Parameters server_parameters_;
  BackendKey backend_key_;
};

// Sends a CancelRequest. The server gives no answer, and closes the connection once it has acted.
class CancelLogin final : public OutgoingLogin {
 public:
  CancelLogin(BackendKey key, TlsUse tls, bool unix_socket);

 private:
  void open(std::string& out) override;
  Step converse(std::string_view& in, std::string& out) override;

  BackendKey key_;
};

}  // namespace tidemark::postgres
