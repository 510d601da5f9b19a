// MySQL's logins. Input: the side, the use of TLS, how many bytes arrive at a time, then the peer's bytes.
#include "protocol/mysql/client_login.hpp"
#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/password.hpp"
#include "protocol/mysql/server_login.hpp"
#include "tests/fuzz/login.hpp"

namespace tidemark::fuzz {
namespace {

using namespace mysql;
using namespace std::string_literals;

enum Side : char { client, server, change_user, sides };

const std::string password = "secret";

Greeting greeting() { return {"8.4.0", offered_capabilities(~Capabilities{}, true)}; }

void as_server(Arrivals peer, TlsUse tls, bool unix_socket) {
  ClientLogin login(
      {greeting(), tls, unix_socket, [](std::string_view user) { return user == "app" ? &password : nullptr; }});
  expect(!converse(login, peer), "nobody logs in without the password");
  login.hello().program_name();
}

}  // namespace

void run(std::string_view input) {
  Reader in(input);
  const Choices chosen(in, sides);
  if (chosen.side == client) return as_server({in.rest(), chosen.step}, chosen.tls(), chosen.unix_socket());
  if (chosen.side == server) {
    Arrivals peer(in.rest(), chosen.step);
    ServerLogin login({.user = "app",
                       .password = password,
                       .database = "shop",
                       .tls = chosen.tls(),
                       .unix_socket = chosen.unix_socket()});
    converse(login, peer);
    return;
  }
  Hello hello{greeting().capabilities ^ Capabilities{chosen.transport} << 15};
  PluginData answer;
  if (parse_change_user(in.rest(), hello, answer)) hello.program_name();
}

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  const Hello hello{greeting().capabilities & ~capability::ssl, utf8mb4_general_ci, "app", "shop",
                    "\14program_name\4dump"};
  for (const std::string_view plugin : {native_password, caching_sha2_password, std::string_view("other")}) {
    const PluginData data{std::string(plugin), std::string(nonce_size, 'n')};
    std::string& clear = all.emplace_back(std::string{client, 0, 5});
    write_packets(clear, after(write_hello(clear, 1, hello, data)), data.data);
    std::string& encrypted = all.emplace_back(std::string{client, 2, 0});
    const Hello asks{greeting().capabilities};
    write_hello(encrypted, write_tls_request(encrypted, 1, asks), hello, data);

    for (const std::string_view more : {sha2::scramble_accepted, sha2::password_needed}) {
      std::string& out = all.emplace_back(std::string{server, 0, 7});
      write_greeting(out, greeting(), data);
      write_auth_switch(out, 2, data);
      write_packets(out, 4, {"\1", more});
      if (more == sha2::password_needed)
        write_packets(out, 6, "\1-----BEGIN PUBLIC KEY-----\nAA==\n-----END PUBLIC KEY-----\n");
      write_ok(out, 5, {}, hello.capabilities);
    }
  }
  write_error(all.emplace_back(std::string{server, 1, 0}), 0, {"08004", 1040, "Too many connections"});
  all.push_back(std::string{change_user, 0, 0} + "\21app\0\2pwshop\0-\0mysql_native_password\0\4\1k\1v"s);
  return all;
}

}  // namespace tidemark::fuzz
