#include "protocol/mysql/client_login.hpp"

#include <fmt/core.h>

#include <utility>

#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/password.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::uint16_t er_handshake_error = 1043;
constexpr std::uint16_t er_access_denied = 1045;
constexpr std::uint16_t er_secure_transport_required = 3159;
constexpr std::size_t max_quoted_user = 128;

SqlError bad_handshake(std::string_view why) {
  return {"08S01", er_handshake_error, fmt::format("tidemark: bad handshake: {}", why)};
}

}  // namespace

ClientLogin::ClientLogin(Options options) : options_(std::move(options)) {
  Greeting& greeting = options_.greeting;
  greeting.capabilities = offered_capabilities(greeting.capabilities, options_.tls != TlsUse::never);
  challenge_.plugin = greeting.is_mariadb() ? native_password : caching_sha2_password;
}

Login::Step ClientLogin::advance(std::string_view& in, std::string& out) {
  if (state_ == State::change_user) return check_or_switch(out);
  if (state_ == State::bad_change_user) return refuse(out, bad_handshake("COM_CHANGE_USER is malformed"));
  if (state_ == State::greet) {
    std::optional<std::string> nonce = make_nonce();
    if (!nonce) return refuse(out, bad_handshake("the system has no random numbers"));
    challenge_.data = std::move(*nonce);
    sequence_ = write_greeting(out, options_.greeting, challenge_);
    state_ = State::hello;
  }

  Step step = Step::need_more;
  while (step == Step::need_more) {
    std::string unused;
    const Frame packet = frame(in, max_login_payload, unused);
    if (packet.state == Frame::State::need_more) break;
    sequence_ = after(packet.sequence);
    if (packet.state == Frame::State::too_large) return refuse(out, bad_handshake("the packet is too large"));
    in.remove_prefix(packet.size);
    if (state_ == State::hello) {
      step = on_hello(packet.payload, out);
    } else {
      answer_.data = packet.payload;
      step = check(out);
    }
  }
  return step;
}

void ClientLogin::change_user(std::string_view payload, std::uint8_t sequence) {
  sequence_ = after(sequence);
  const bool usable = payload.size() <= max_login_payload && parse_change_user(payload, hello_, answer_);
  state_ = usable ? State::change_user : State::bad_change_user;
}

Login::Step ClientLogin::on_hello(std::string_view payload, std::string& out) {
  if (!encrypted_ && is_tls_request(payload)) {
    if (options_.tls == TlsUse::never) return refuse(out, bad_handshake("TLS is not configured"));
    encrypted_ = true;
    return Step::start_tls;
  }
  if (options_.tls == TlsUse::always && !encrypted_ && !options_.unix_socket) {
    return refuse(out, {"HY000", er_secure_transport_required, "tidemark: connections must use TLS"});
  }
  if (!parse_hello(payload, options_.greeting.capabilities, hello_, answer_)) {
    return refuse(out, bad_handshake("the login is malformed, or older than protocol 4.1"));
  }
  return check_or_switch(out);
}

// A client that wants another plugin than the greeting's, or changes its user, may send no answer and wait to be asked.
Login::Step ClientLogin::check_or_switch(std::string& out) {
  const bool supported = is_supported(answer_.plugin);
  const bool waits = answer_.data.empty() && (answer_.plugin != challenge_.plugin || state_ == State::change_user);
  if ((supported && !waits) || (hello_.capabilities & capability::plugin_auth) == 0) return check(out);

  if (!supported) answer_.plugin = challenge_.plugin;
  // The nonce stays, since clients differ in which one they use for a later COM_CHANGE_USER.
  sequence_ = write_auth_switch(out, sequence_, {answer_.plugin, challenge_.data});
  state_ = State::switched;
  return Step::need_more;
}

Login::Step ClientLogin::check(std::string& out) {
  // An unknown user costs the same work as a known one.
  const std::string* password = options_.password_of(hello_.user);
  const bool right = matches(answer_, challenge_.data, password != nullptr ? *password : challenge_.data);
  if (!right || password == nullptr) {
    const bool used_password = answer_.data.size() > 1;  // for none, caching_sha2_password sends a NUL
    return refuse(out, {"28000", er_access_denied,
                        fmt::format("Access denied for user '{}' (using password: {})",
                                    hello_.user.substr(0, max_quoted_user), used_password ? "YES" : "NO")});
  }
  if (answer_.plugin == caching_sha2_password) {
    PacketWriter packet(out, sequence_);
    packet.byte(marker::more_login_data).bytes(sha2::scramble_accepted);
    sequence_ = packet.finish();
  }
  // This object lasts as long as the connection, for COM_CHANGE_USER.
  std::string().swap(answer_.data);
  if (hello_.program_name().empty()) std::string().swap(hello_.attributes);
  return Step::done;
}

Login::Step ClientLogin::refuse(std::string& out, SqlError error) {
  error_ = std::move(error);
  sequence_ = write_error(out, sequence_, error_);
  return Step::failed;
}

}  // namespace tidemark::mysql
