#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/bytes.hpp"
#include "protocol/login.hpp"
#include "protocol/postgres/messages.hpp"
#include "protocol/postgres/scram.hpp"
#include "protocol/postgres/startup.hpp"

namespace tidemark::postgres {

// A client logs in to us. It is done after AuthenticationOk, or after a CancelRequest; the caller then sends
// ParameterStatus, BackendKeyData and ReadyForQuery.
class ClientLogin final : public Login {
 public:
  // Null for an unknown user.
  using SecretLookup = std::function<const ScramSecret*(std::string_view user)>;

  ClientLogin(TlsUse tls, bool unix_socket, SecretLookup lookup);

  Step advance(std::string_view& in, std::string& out) override;

  // Set if the connection was only a CancelRequest. Nobody has logged in then.
  const std::optional<BackendKey>& cancel_key() const { return cancel_key_; }

  const std::string& user() const { return user_; }
  const std::string& database() const { return database_; }
  const Parameters& parameters() const { return parameters_; }  // without user, database, replication and _pq_.*

 private:
  enum class State : std::uint8_t { startup, scram_first, scram_final };

  // Each gives nothing when the exchange goes on with the next message.
  std::optional<Step> read_startup_packet(std::string_view& in, std::string& out);
  std::optional<Step> on_startup_message(std::uint32_t version, Reader body, std::string& out);
  std::optional<Step> read_password_message(std::string_view& in, std::string& out);
  std::optional<Step> on_scram_first(Reader body, std::string& out);
  Step on_scram_final(std::string_view body, std::string& out);
  Step fail(std::string& out, std::string_view sqlstate, std::string message);

  TlsUse tls_;
  bool unix_socket_;
  SecretLookup lookup_;
  State state_ = State::startup;
  bool ssl_asked_ = false;
  bool gss_asked_ = false;
  bool encrypted_ = false;
  std::optional<ScramServer> scram_;
  std::optional<BackendKey> cancel_key_;
  std::string user_;
  std::string database_;
  Parameters parameters_;
};

}  // namespace tidemark::postgres
