#include "protocol/postgres/server_login.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <utility>

namespace tidemark::postgres {
namespace {

constexpr std::size_t md5_salt_size = 4;

// Nothing where MD5 is forbidden, as in FIPS mode.
std::optional<std::string> md5_hex(std::string_view data) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) return std::nullopt;
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void write_password(std::string& out, std::string_view password) {
  const MessageScope message(out, frontend::password);
  Writer(out).c_string(password);
}

bool offers_scram(Reader mechanisms) {
  for (std::string_view name = mechanisms.c_string(); !name.empty(); name = mechanisms.c_string()) {
    if (name == scram_mechanism) return true;
  }
  return false;
}

}  // namespace

OutgoingLogin::OutgoingLogin(TlsUse tls, bool unix_socket)
    : tls_(tls),
      private_(unix_socket),
      state_(tls == TlsUse::never || unix_socket ? State::settled : State::ask_for_tls) {}

Login::Step OutgoingLogin::advance(std::string_view& in, std::string& out) {
  if (state_ == State::ask_for_tls) {
    const MessageScope packet(out);
    Writer(out).big<4>(ssl_request_code);
    state_ = State::await_answer;
  }
  if (state_ == State::await_answer) {
    if (in.empty()) return Step::need_more;
    const char answer = in.front();
    in.remove_prefix(1);
    state_ = State::settled;
    private_ = answer == 'S';
    if (private_) return Step::start_tls;
    // The text of an error is not passed on, since nothing has shown yet who sent it.
    if (answer != 'N') return fail(login_error::protocol_violation, "the server did not answer the request for TLS");
    if (tls_ == TlsUse::always)
      return fail(login_error::cannot_connect, "TLS is required, and the server does not offer it");
  }
  if (std::exchange(state_, State::opened) == State::settled) open(out);
  return converse(in, out);
}

Login::Step OutgoingLogin::fail(std::string_view sqlstate, std::string message) {
  error_ = {std::string(sqlstate), 0, std::move(message)};
  return Step::failed;
}

ServerLogin::ServerLogin(Options options, ScramCache& cache)
    : OutgoingLogin(options.tls, options.unix_socket),
      options_(std::move(options)),
      cache_(cache),
      scram_(scram_nonce()) {}

void ServerLogin::open(std::string& out) {
  const MessageScope packet(out);
  Writer writer(out);
  writer.big<4>(protocol_3_0).c_string("user").c_string(options_.user);
  if (!options_.database.empty()) writer.c_string("database").c_string(options_.database);
  for (const auto& [name, value] : options_.parameters) writer.c_string(name).c_string(value);
  writer.byte(0);
}

Login::Step ServerLogin::converse(std::string_view& in, std::string& out) {
  while (true) {
    const Frame next = frame(in, max_login_message_size);
    if (next.status == Frame::Status::need_more) return Step::need_more;
    if (next.status != Frame::Status::whole) {
      return fail(login_error::protocol_violation, "the server does not speak PostgreSQL's protocol");
    }
    in.remove_prefix(next.size);
    if (const Step step = on_message(next.message, out); step != Step::need_more) return step;
  }
}

Login::Step ServerLogin::on_message(const Message& message, std::string& out) {
  if (message.type == backend::notice_response) return Step::need_more;
  if (message.type == backend::error_response) {
    if (auto response = parse_error_response(message.body)) {
      error_ = std::move(response->error);
      return Step::failed;
    }
  } else if (state_ != State::authenticated) {
    if (message.type == backend::authentication) return on_authentication(Reader(message.body), out);
  } else if (message.type == backend::parameter_status) {
    const auto parameter = parse_parameter_status(message.body);
    if (parameter && server_parameters_.size() < max_server_parameters) {
      server_parameters_.emplace_back(parameter->name, parameter->value);
      return Step::need_more;
    }
  } else if (message.type == backend::key_data) {
    if (const auto key = parse_backend_key(message.body)) {
      backend_key_ = *key;
      return Step::need_more;
    }
  } else if (message.type == backend::ready_for_query && parse_ready_for_query(message.body)) {
    return Step::done;
  }
  return fail(login_error::protocol_violation,
              fmt::format("the server sent an unexpected or malformed message of type 0x{:02x} during login",
                          static_cast<std::uint8_t>(message.type)));
}

Login::Step ServerLogin::on_authentication(Reader body, std::string& out) {
  const auto kind = static_cast<Authentication>(body.big<std::uint32_t>());
  if (!body.ok()) return fail(login_error::protocol_violation, "the server sent a malformed authentication request");

  if (kind == Authentication::ok && (state_ == State::await_method || state_ == State::await_ok)) {
    state_ = State::authenticated;
  } else if (state_ == State::await_method) {
    return on_method(kind, body, out);
  } else if (kind == Authentication::sasl_continue && state_ == State::scram_first) {
    const auto client_final = scram_.respond(body.rest(), options_.password, cache_);
    if (!client_final) {
      return fail(login_error::protocol_violation,
                  fmt::format("the server's SCRAM challenge is malformed, or asks for over {} iterations",
                              ScramClient::max_iterations));
    }
    const MessageScope message(out, frontend::password);
    out.append(*client_final);
    state_ = State::scram_final;
  } else if (kind == Authentication::sasl_final && state_ == State::scram_final) {
    if (!scram_.verify(body.rest())) return fail(login_error::login_refused, "the server's SCRAM signature is wrong");
    state_ = State::await_ok;
  } else {
    return fail(login_error::protocol_violation, "the server broke off the authentication exchange");
  }
  return Step::need_more;
}

Login::Step ServerLogin::on_method(Authentication method, Reader body, std::string& out) {
  state_ = State::await_ok;
  if (method == Authentication::sasl && offers_scram(body)) {
    const std::string first = scram_.client_first();
    const MessageScope message(out, frontend::password);
    Writer(out).c_string(scram_mechanism).big<4>(first.size()).bytes(first);
    state_ = State::scram_first;
  } else if (method == Authentication::md5 && body.rest().size() == md5_salt_size) {
    const auto stored = md5_hex(options_.password + options_.user);
    const auto salted = stored ? md5_hex(*stored + std::string(body.rest())) : std::nullopt;
    if (!salted) return fail(login_error::login_refused, "the server asks for MD5, which OpenSSL forbids here");
    write_password(out, "md5" + *salted);
  } else if (method == Authentication::cleartext) {
    if (!is_private()) {
      return fail(login_error::login_refused, "the server asks for the password in clear text, which needs TLS");
    }
    write_password(out, options_.password);
  } else {
    return fail(login_error::login_refused,
                fmt::format("the server asks for authentication method {}: use scram-sha-256, md5, password or trust",
                            static_cast<std::uint32_t>(method)));
  }
  return Step::need_more;
}

CancelLogin::CancelLogin(BackendKey key, TlsUse tls, bool unix_socket) : OutgoingLogin(tls, unix_socket), key_(key) {}

void CancelLogin::open(std::string& out) { write_cancel_request(out, key_); }

Login::Step CancelLogin::converse(std::string_view& /*in*/, std::string& /*out*/) { return Step::done; }

}  // namespace tidemark::postgres
