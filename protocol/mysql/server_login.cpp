#include "protocol/mysql/server_login.hpp"

#include <fmt/core.h>

#include <utility>

#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/password.hpp"

namespace tidemark::mysql {
namespace {

// The numbers that client libraries give these failures.
constexpr std::uint16_t cr_handshake_error = 2012;
constexpr std::uint16_t cr_tls_error = 2026;
constexpr std::uint16_t cr_unknown_plugin = 2059;
constexpr std::uint16_t cr_plugin_error = 2061;

constexpr std::uint8_t max_login_packets = 8;
constexpr std::size_t max_quoted_plugin = 64;
constexpr std::string_view malformed = "the server's part of the login is malformed";

}  // namespace

ServerLogin::ServerLogin(Options options) : options_(std::move(options)) {}

Login::Step ServerLogin::advance(std::string_view& in, std::string& out) {
  Step step = state_ == State::tls_started ? send_hello(out) : Step::need_more;
  while (step == Step::need_more) {
    std::string unused;
    const Frame packet = frame(in, max_login_payload, unused);
    if (packet.state == Frame::State::need_more) break;
    if (packet.state == Frame::State::too_large) {
      return fail(cr_handshake_error, "the server does not speak the MySQL protocol");
    }
    if (++packets_ > max_login_packets) return fail(cr_handshake_error, "the server does not end the login");
    sequence_ = after(packet.sequence);
    in.remove_prefix(packet.size);
    step = on_packet(packet.payload, out);
  }
  // These would later pass for bytes that came through TLS.
  if (step == Step::start_tls && !in.empty()) return fail(cr_tls_error, "the server sent data ahead of TLS");
  return step;
}

Login::Step ServerLogin::on_packet(std::string_view payload, std::string& out) {
  if (std::optional<SqlError> error = parse_error(payload)) {
    error_ = std::move(*error);
    return Step::failed;
  }
  if (state_ == State::greeting) return on_greeting(payload, out);

  Reader reader(payload);
  const std::uint8_t first = reader.byte();
  if (first == marker::auth_switch) return on_auth_switch(payload, out);
  if (first == marker::more_login_data) return on_more_data(reader.rest(), out);
  const std::optional<Ok> ok = parse_ok(payload, capabilities());
  if (!ok) return fail(cr_handshake_error, malformed);
  status_ = ok->status;
  return Step::done;
}

Login::Step ServerLogin::on_greeting(std::string_view payload, std::string& out) {
  if (!parse_greeting(payload, greeting_, challenge_)) {
    return fail(cr_handshake_error, "the server's greeting is not that of MySQL protocol 4.1");
  }
  // A server switches to the user's plugin anyway.
  if (!is_supported(challenge_.plugin)) challenge_.plugin = native_password;
  hello_ = {0, options_.collation, options_.user, options_.database, options_.attributes};
  for (const std::string* name : {&hello_.user, &hello_.database}) {
    if (name->contains('\0')) return fail(cr_handshake_error, "a user or database name holds a NUL");
  }

  using namespace capability;
  Capabilities wanted = wire_format(options_.capabilities) | long_password | long_flag | protocol_41 | transactions |
                        secure_connection | plugin_auth | plugin_auth_lenenc | session_track;
  if (!hello_.database.empty()) wanted |= connect_with_db;
  if (!hello_.attributes.empty()) wanted |= connect_attrs;
  if (options_.tls != TlsUse::never && !options_.unix_socket) wanted |= ssl;
  hello_.capabilities = wanted & greeting_.capabilities;

  if ((hello_.capabilities & ssl) != 0) {
    sequence_ = write_tls_request(out, sequence_, hello_);
    state_ = State::tls_started;
    return Step::start_tls;
  }
  if ((wanted & ssl) != 0 && options_.tls == TlsUse::always) {
    return fail(cr_tls_error, "TLS is required, and the server does not offer it");
  }
  return send_hello(out);
}

Login::Step ServerLogin::send_hello(std::string& out) {
  const PluginData answer{challenge_.plugin, scramble(challenge_.plugin, challenge_.data, options_.password)};
  sequence_ = write_hello(out, sequence_, hello_, answer);
  state_ = State::verdict;
  return Step::need_more;
}

Login::Step ServerLogin::on_auth_switch(std::string_view payload, std::string& out) {
  std::optional<PluginData> challenge = parse_auth_switch(payload);
  if (!challenge) return fail(cr_handshake_error, malformed);
  if (!is_supported(challenge->plugin)) {
    return fail(cr_unknown_plugin,
                fmt::format("the server asks for the login plugin '{}'; only {} and {} are supported",
                            challenge->plugin.substr(0, max_quoted_plugin), caching_sha2_password, native_password));
  }
  if (challenge->data.size() != nonce_size) return fail(cr_handshake_error, malformed);
  challenge_ = std::move(*challenge);
  state_ = State::verdict;
  return send(out, scramble(challenge_.plugin, challenge_.data, options_.password));
}

Login::Step ServerLogin::on_more_data(std::string_view data, std::string& out) {
  if (challenge_.plugin != caching_sha2_password) return fail(cr_handshake_error, malformed);
  if (state_ == State::public_key) {
    const std::optional<std::string> encrypted = encrypt_password(data, challenge_.data, options_.password);
    if (!encrypted) return fail(cr_plugin_error, "the server's RSA key cannot encrypt the password; use TLS");
    state_ = State::verdict;
    return send(out, *encrypted);
  }
  if (data == sha2::scramble_accepted) return Step::need_more;
  if (data != sha2::password_needed) return fail(cr_handshake_error, malformed);
  if (options_.unix_socket || (capabilities() & capability::ssl) != 0) return send(out, options_.password + '\0');
  state_ = State::public_key;
  return send(out, sha2::request_public_key);
}

Login::Step ServerLogin::send(std::string& out, std::string_view payload) {
  sequence_ = write_packets(out, sequence_, payload);
  return Step::need_more;
}

Login::Step ServerLogin::fail(std::uint16_t number, std::string_view message) {
  error_ = {"HY000", number, fmt::format("tidemark: {}", message)};
  return Step::failed;
}

}  // namespace tidemark::mysql
