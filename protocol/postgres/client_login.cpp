#include "protocol/postgres/client_login.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

namespace tidemark::postgres {
namespace {

void write_authentication(std::string& out, Authentication kind, std::string_view data = {}) {
  const MessageScope message(out, backend::authentication);
  Writer(out).big<4>(static_cast<std::uint32_t>(kind)).bytes(data);
}

void write_negotiation(std::string& out, const std::vector<std::string_view>& unknown_options) {
  const MessageScope message(out, backend::negotiate_protocol_version);
  Writer writer(out);
  writer.big<4>(protocol_3_0).big<4>(unknown_options.size());
  for (const std::string_view name : unknown_options) writer.c_string(name);
}

bool is_false(std::string_view value) { return value == "false" || value == "off" || value == "no" || value == "0"; }

}  // namespace

ClientLogin::ClientLogin(TlsUse tls, bool unix_socket, SecretLookup lookup)
    : tls_(tls), unix_socket_(unix_socket), lookup_(std::move(lookup)) {}

Login::Step ClientLogin::advance(std::string_view& in, std::string& out) {
  while (true) {
    const auto step = state_ == State::startup ? read_startup_packet(in, out) : read_password_message(in, out);
    if (step) return *step;
  }
}

std::optional<Login::Step> ClientLogin::read_startup_packet(std::string_view& in, std::string& out) {
  constexpr std::size_t word_size = 4;
  Reader reader(in);
  const std::size_t size = reader.big<std::uint32_t>();
  if (!reader.ok()) return Step::need_more;
  if (size < 2 * word_size || size - word_size > max_startup_size) {
    return fail(out, login_error::protocol_violation, "invalid length of startup packet");
  }
  Reader body(reader.bytes(size - word_size));
  if (!reader.ok()) return Step::need_more;
  in = reader.rest();

  const auto code = body.big<std::uint32_t>();
  if (code == cancel_request_code) {
    cancel_key_ = parse_backend_key(body.rest());
    return cancel_key_ ? Step::done : fail(out, login_error::protocol_violation, "invalid length of cancel request");
  }
  if (code == ssl_request_code && !std::exchange(ssl_asked_, true)) {
    encrypted_ = tls_ != TlsUse::never && !unix_socket_;
    out.push_back(encrypted_ ? 'S' : 'N');
    return encrypted_ ? std::optional(Step::start_tls) : std::nullopt;
  }
  if (code == gss_request_code && !encrypted_ && !std::exchange(gss_asked_, true)) {
    out.push_back('N');
    return std::nullopt;
  }
  return on_startup_message(code, body, out);
}

std::optional<Login::Step> ClientLogin::on_startup_message(std::uint32_t version, Reader body, std::string& out) {
  if (version >> 16 != protocol_3_0 >> 16) {
    return fail(out, login_error::not_supported,
                fmt::format("unsupported frontend protocol {}.{}: only 3 is spoken", version >> 16, version & 0xFFFF));
  }
  std::vector<std::string_view> unknown_options;
  bool replicates = false;
  for (std::string_view name = body.c_string(); !name.empty(); name = body.c_string()) {
    const std::string_view value = body.c_string();
    if (name == "user") {
      user_ = value;
    } else if (name == "database") {
      database_ = value;
    } else if (name == "replication") {
      replicates = !is_false(value);
    } else if (name.starts_with("_pq_.")) {
      unknown_options.push_back(name);
    } else {
      parameters_.emplace_back(name, value);
    }
  }
  if (!body.ok() || !body.empty()) return fail(out, login_error::protocol_violation, "invalid startup packet layout");
  if (version != protocol_3_0 || !unknown_options.empty()) write_negotiation(out, unknown_options);
  if (tls_ == TlsUse::always && !encrypted_ && !unix_socket_) {
    return fail(out, login_error::login_refused, "TLS is required: connect with sslmode=require");
  }
  if (user_.empty()) return fail(out, login_error::login_refused, "no user name in the startup packet");
  if (replicates) {
    return fail(out, login_error::not_supported,
                "replication connections are not proxied: connect to the server itself");
  }
  if (database_.empty()) database_ = user_;

  ScramSecret secret = ScramSecret::mock(user_);  // for a known user too, so that the time taken tells nothing
  if (const ScramSecret* known = lookup_(user_)) secret = *known;
  scram_.emplace(std::move(secret), scram_nonce());
  std::string mechanisms;
  Writer(mechanisms).c_string(scram_mechanism).byte(0);
  write_authentication(out, Authentication::sasl, mechanisms);
  state_ = State::scram_first;
  return std::nullopt;
}

std::optional<Login::Step> ClientLogin::read_password_message(std::string_view& in, std::string& out) {
  const Frame next = frame(in, max_login_message_size);
  if (next.status == Frame::Status::need_more) return Step::need_more;
  if (next.status != Frame::Status::whole || next.message.type != frontend::password) {
    return fail(out, login_error::protocol_violation, "expected a SASL response");
  }
  in.remove_prefix(next.size);
  if (state_ == State::scram_first) return on_scram_first(Reader(next.message.body), out);
  return on_scram_final(next.message.body, out);
}

std::optional<Login::Step> ClientLogin::on_scram_first(Reader body, std::string& out) {
  if (body.c_string() != scram_mechanism) {
    return fail(out, login_error::protocol_violation, "the client must log in with SCRAM-SHA-256");
  }
  const auto server_first = scram_->challenge(body.bytes(body.big<std::uint32_t>()));
  if (!server_first || !body.empty()) {
    return fail(out, login_error::protocol_violation,
                "malformed SCRAM message, or one with channel binding or an authorization identity");
  }
  write_authentication(out, Authentication::sasl_continue, *server_first);
  state_ = State::scram_final;
  return std::nullopt;
}

Login::Step ClientLogin::on_scram_final(std::string_view body, std::string& out) {
  const ScramServer::Verdict verdict = scram_->verify(body);
  if (verdict == ScramServer::Verdict::malformed) {
    return fail(out, login_error::protocol_violation, "malformed SCRAM message");
  }
  if (verdict != ScramServer::Verdict::accepted) {
    return fail(out, login_error::wrong_password, fmt::format("password authentication failed for user \"{}\"", user_));
  }
  write_authentication(out, Authentication::sasl_final, scram_->server_final());
  write_authentication(out, Authentication::ok);
  return Step::done;
}

Login::Step ClientLogin::fail(std::string& out, std::string_view sqlstate, std::string message) {
  error_ = {std::string(sqlstate), 0, std::move(message)};
  write_error_response(out, "FATAL", error_);
  return Step::failed;
}

}  // namespace tidemark::postgres
