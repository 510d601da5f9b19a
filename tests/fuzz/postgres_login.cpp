// PostgreSQL's logins. Input: the side, the use of TLS, how many bytes arrive at a time, then the peer's bytes.
// A login's nonce is random, so the later SCRAM messages are given to SCRAM itself, with a fixed one.
#include "protocol/postgres/client_login.hpp"
#include "protocol/postgres/server_login.hpp"
#include "tests/fuzz/login.hpp"

namespace tidemark::fuzz {
namespace {

using namespace postgres;
using namespace std::string_literals;

enum Side : char { client, server, scram_client, scram_server, sides };

const ScramSecret& secret() {
  static const ScramSecret derived = ScramSecret::derive("app", "secret");
  return derived;
}

void as_server(Arrivals peer, TlsUse tls, bool unix_socket) {
  ClientLogin login(tls, unix_socket, [](std::string_view user) { return user == "app" ? &secret() : nullptr; });
  expect(!converse(login, peer) || login.cancel_key(), "nobody logs in without the password");
  for (const auto& parameter : login.parameters()) settings_in_options(parameter.second);
}

void write_startup(std::string& out, std::uint32_t code, std::string_view body = {}) {
  const MessageScope packet(out);
  Writer(out).big<4>(code).bytes(body);
}

void write_authentication(std::string& out, Authentication method, std::string_view body = {}) {
  const MessageScope message(out, backend::authentication);
  Writer(out).big<4>(static_cast<std::uint32_t>(method)).bytes(body);
}

void write_password(std::string& out, std::string_view body) {
  const MessageScope message(out, frontend::password);
  out += body;
}

}  // namespace

void run(std::string_view input) {
  static ScramCache cache;
  Reader in(input);
  const Choices chosen(in, sides);
  if (chosen.side == client) return as_server({in.rest(), chosen.step}, chosen.tls(), chosen.unix_socket());
  if (chosen.side == server) {
    Arrivals peer(in.rest(), chosen.step);
    ServerLogin login({"app", "secret", "shop", {}, chosen.tls(), chosen.unix_socket()}, cache);
    converse(login, peer);
    return;
  }
  const std::string_view first = in.c_string();
  if (chosen.side == scram_client) {
    ScramServer scram(secret(), "N");
    if (!scram.challenge(first)) return;
    expect(scram.verify(in.rest()) != ScramServer::Verdict::accepted, "a client must prove the password");
  } else if (ScramClient scram("n"); scram.respond(first, "secret", cache)) {
    expect(!scram.verify(in.rest()), "a server must prove the password");
  }
}

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  const std::string proof = std::string(43, 'A') + "=";
  for (const char tls : {'\0', '\1'}) {
    std::string& out = all.emplace_back(std::string{client, tls, 8});
    write_startup(out, gss_request_code);
    write_startup(out, ssl_request_code);
    write_startup(out, protocol_3_0 + 2,
                  "user\0app\0database\0shop\0_pq_.x\0y\0options\0-c a=b\\ c --d-e=f -cg=h\0\0"s);
    write_password(out, "SCRAM-SHA-256\0\0\0\0\11n,,n=,r=n"s);
    write_password(out, "c=biws,r=nN,p=" + proof);
  }
  write_cancel_request(all.emplace_back(std::string{client, 0, 0}), {1, 2});
  for (const Authentication method : {Authentication::cleartext, Authentication::md5, Authentication::sasl}) {
    std::string& out = all.emplace_back(std::string{server, 1, 1} + "S");
    write_authentication(out, method, method == Authentication::sasl ? "SCRAM-SHA-256\0\0"s : "salt");
    if (method == Authentication::sasl) write_authentication(out, Authentication::sasl_continue, "r=nN,s=c2FsdA==,i=1");
    write_authentication(out, Authentication::ok);
    write_parameter_status(out, {"server_version", "15"});
    write_notice_response(out, "WARNING", {"01000", 0, "careful"});
    write_backend_key(out, {1, 2});
    write_ready_for_query(out, TransactionStatus::idle);
  }
  write_error_response(all.emplace_back(std::string{server, 0, 0}), "FATAL", {"28P01", 0, "no"});
  all.push_back(std::string{scram_client, 0, 0} + "n,,n=,r=n\0c=biws,r=nN,p="s + proof);
  all.push_back(std::string{scram_server, 0, 0} + "r=nN,s=c2FsdA==,i=1\0v="s + proof);
  return all;
}

}  // namespace tidemark::fuzz
