#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>

#include "protocol/mysql/client_login.hpp"
#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/password.hpp"
#include "protocol/mysql/server_login.hpp"
#include "tests/unit/mysql/wire.hpp"

namespace tidemark::mysql {
namespace {

using Step = Login::Step;
using namespace std::string_literals;

constexpr const char* nonce = "abcdefghijklmnopqrst";
const std::string native(native_password);
const std::string sha2_plugin(caching_sha2_password);

Greeting mysql_greeting() { return {"8.4.2", 0xdfffffff, 255, status::autocommit, 42}; }
Greeting mariadb_greeting() { return {"5.5.5-10.11.19-MariaDB", 0x81fffffe, 8, status::autocommit, 42}; }
std::string login_ok() { return hex("00 00 00 0202 0000"); }

// Hands a login its peer's bytes one at a time, and requires it to wait for the last.
struct Peer {
  Step send(std::string_view bytes) {
    out.clear();
    std::string unread;
    Step step = Step::need_more;
    for (std::size_t sent = 0; sent <= bytes.size(); ++sent) {
      REQUIRE(step == Step::need_more);
      if (sent > 0) unread += bytes[sent - 1];
      std::string_view in = unread;
      step = login.advance(in, out);
      unread.erase(0, unread.size() - in.size());
    }
    return step;
  }
  std::string payload() const { return out.substr(header_size); }

  Login& login;
  std::string out = {};
};

// A client that has been greeted.
struct Client : Peer {
  explicit Client(ClientLogin& proxy) : Peer{proxy} {
    REQUIRE(send("") == Step::need_more);
    REQUIRE(parse_greeting(payload(), greeting, challenge));
  }

  std::string proof(const std::string& plugin, std::string_view password = "secret") const {
    return scramble(plugin, challenge.data, password);
  }

  Step hello(const std::string& user, const PluginData& answer, std::uint8_t sequence = 1) {
    std::string bytes;
    write_hello(bytes, sequence, {0xffffffff, 33, user, "shop", "\1a\1b\14program_name\5mysql"}, answer);
    return send(bytes);
  }

  Step request_tls() { return send(packets(1, {hex("008a0000 00000001 21") + std::string(23, '\0')})); }

  Greeting greeting;
  PluginData challenge;
};

ClientLogin proxy_of(Greeting greeting, TlsUse tls = TlsUse::never, bool unix_socket = false) {
  return ClientLogin({std::move(greeting), tls, unix_socket, [](std::string_view user) -> const std::string* {
                        static const std::string secret = "secret";
                        static const std::string none;
                        if (user == "open") return &none;
                        return user == "app" || user == "job" ? &secret : nullptr;
                      }});
}

Step greet(Peer& server, const Greeting& greeting = mysql_greeting(), const std::string& plugin = sha2_plugin) {
  std::string bytes;
  write_greeting(bytes, greeting, {plugin, nonce});
  return server.send(bytes);
}

struct RsaKey {
  std::string public_pem() const {
    const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
    REQUIRE(PEM_write_bio_PUBKEY(memory.get(), key.get()) == 1);
    char* data = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &data);
    return {data, static_cast<std::size_t>(size)};
  }

  std::string decrypt(std::string_view bytes) const {
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(EVP_PKEY_CTX_new(key.get(), nullptr),
                                                                              EVP_PKEY_CTX_free);
    unsigned char plain[256];
    std::size_t size = sizeof plain;
    REQUIRE(EVP_PKEY_decrypt_init(context.get()) == 1);
    REQUIRE(EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) == 1);
    REQUIRE(EVP_PKEY_decrypt(context.get(), plain, &size, reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size()) == 1);
    return {plain, plain + size};
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{EVP_RSA_gen(2048), EVP_PKEY_free};
};

}  // namespace

TEST_CASE("scrambles agree with another implementation") {
  CHECK(scramble(native, nonce, "secret") == hex("8817c50fa779daef010ee7577825b0847df9842e"));
  CHECK(scramble(sha2_plugin, nonce, "secret") ==
        hex("c76e2898612a4cf042c77fa8c4702c4c64c0c2c557c53c4d75595aaa6abae809"));
}

TEST_CASE("MariaDB's greeting is parsed") {
  const std::string payload = "\n5.5.5-10.11.19-MariaDB" + hex("00 2a000000") + "RLhFfM/A" +
                              hex("00 feff 08 0200 ff81 15 000000000000 1d000000") + ";B{dbBa@]3'e" + '\0' + native +
                              '\0';
  Greeting greeting;
  PluginData challenge;
  check_truncations(payload, payload.size() - native.size() - 1,
                    [&](std::string_view start) { return parse_greeting(start, greeting, challenge); });
  REQUIRE(parse_greeting(payload, greeting, challenge));
  CHECK(greeting.is_mariadb());
  CHECK(greeting.capabilities == 0x81fffffe);
  CHECK(greeting.collation == 8);
  CHECK(greeting.connection_id == 42);
  CHECK(challenge.plugin == native);
  CHECK(challenge.data == "RLhFfM/A;B{dbBa@]3'e");
}

TEST_CASE("a client logs in with either plugin, whichever greets it") {
  for (const Greeting& source : {mysql_greeting(), mariadb_greeting()}) {
    for (const std::string& plugin : {native, sha2_plugin}) {
      ClientLogin proxy = proxy_of(source);
      Client client(proxy);
      CHECK(client.greeting.version == source.version);
      CHECK(client.challenge.plugin == (source.is_mariadb() ? native : sha2_plugin));
      REQUIRE(client.hello("app", {plugin, client.proof(plugin)}) == Step::done);
      CHECK(client.out == (plugin == native ? "" : packets(2, {"\1\3"})));
      CHECK(proxy.next_sequence() == (plugin == native ? 2 : 3));
      CHECK(proxy.hello().capabilities == offered_capabilities(source.capabilities, false));
      CHECK(proxy.hello().user == "app");
      CHECK(proxy.hello().database == "shop");
      CHECK(proxy.hello().collation == 33);
      CHECK(proxy.hello().program_name() == "mysql");
    }
  }
}

TEST_CASE("a wrong password, an empty one and an unknown user are refused alike") {
  const std::pair<const char*, const char*> cases[] = {
      {"app", "wrong"}, {"app", ""}, {"open", ""}, {"nobody", ""}, {"nobody", "secret"}};
  for (const auto& [user, password] : cases) {
    ClientLogin proxy = proxy_of(mysql_greeting());
    Client client(proxy);
    CHECK(client.hello(user, {sha2_plugin, client.proof(sha2_plugin, password)}) == Step::failed);
    CHECK(parse_error(client.payload()).value().number == 1045);
  }
  ClientLogin proxy = proxy_of(mysql_greeting());
  Client client(proxy);
  CHECK(client.hello("nobody", {native, client.proof(native, client.challenge.data)}) == Step::failed);
}

TEST_CASE("a client is asked again if its plugin is unknown or it gave no answer") {
  for (const std::string& offered : {native, "sha256_password"s}) {
    for (const std::string& password : {"secret"s, "wrong"s, ""s}) {
      ClientLogin proxy = proxy_of(mysql_greeting());
      Client client(proxy);
      const std::string& asked = offered == native ? native : sha2_plugin;
      REQUIRE(client.hello("app", {offered, ""}) == Step::need_more);
      CHECK(client.out == packets(2, {"\xfe" + asked + '\0' + client.challenge.data + '\0'}));
      CHECK(client.send(packets(3, {client.proof(asked, password)})) ==
            (password == "secret" ? Step::done : Step::failed));
    }
  }
}

TEST_CASE("a client's TLS follows the configuration") {
  ClientLogin required = proxy_of(mysql_greeting(), TlsUse::always);
  Client secure(required);
  REQUIRE(secure.request_tls() == Step::start_tls);
  CHECK(secure.hello("app", {native, secure.proof(native)}, 2) == Step::done);
  CHECK(required.next_sequence() == 3);

  // This hello has the SSL bit, which proves nothing.
  for (const bool unix_socket : {false, true}) {
    ClientLogin proxy = proxy_of(mysql_greeting(), TlsUse::always, unix_socket);
    Client plain(proxy);
    CHECK(plain.hello("app", {native, plain.proof(native)}) == (unix_socket ? Step::done : Step::failed));
    CHECK(proxy.error().number == (unix_socket ? 0 : 3159));
  }

  ClientLogin without = proxy_of(mysql_greeting());
  Client hopeful(without);
  CHECK((hopeful.greeting.capabilities & capability::ssl) == 0);
  CHECK(hopeful.request_tls() == Step::failed);
}

TEST_CASE("a cut or oversized login is refused") {
  std::string hello;
  write_hello(hello, 1, {0xffffffff, 33, "app"}, {native, nonce});
  check_truncations(hello.substr(header_size), hello.size(), [](std::string_view start) {
    ClientLogin proxy = proxy_of(mysql_greeting());
    return Client(proxy).send(packets(1, {start})) == Step::done;
  });
  ClientLogin proxy = proxy_of(mysql_greeting());
  CHECK(Client(proxy).send(hex("000002 01")) == Step::failed);
  CHECK(proxy.error().number == 1043);
}

TEST_CASE("a change of user needs that user's password") {
  ClientLogin proxy = proxy_of(mariadb_greeting());
  Client client(proxy);
  REQUIRE(client.hello("app", {native, client.proof(native)}) == Step::done);
  const auto change = [&](const std::string& proof) {
    proxy.change_user("\x11job\0"s + static_cast<char>(proof.size()) + proof + "other\0\x08\0"s + native + '\0', 0);
    return client.send("");
  };
  CHECK(change(client.proof(native)) == Step::done);
  CHECK(proxy.next_sequence() == 1);
  CHECK(proxy.hello().user == "job");
  CHECK(proxy.hello().database == "other");
  CHECK(proxy.hello().collation == 8);

  REQUIRE(change("") == Step::need_more);
  CHECK(client.send(packets(2, {client.proof(native)})) == Step::done);
  CHECK(change(client.proof(native, "wrong")) == Step::failed);
  proxy.change_user("\x11job", 0);
  CHECK(client.send("") == Step::failed);
  CHECK(proxy.error().number == 1043);
}

TEST_CASE("the proxy logs in with the client's wire format and session tracking") {
  ServerLogin login({"app", "secret", "shop", 33, capability::deprecate_eof | capability::ssl, "\1a\1b"});
  Peer server{login};
  REQUIRE(greet(server) == Step::need_more);
  CHECK(server.out == packets(1, {hex("0da2b801 00000040 21") + std::string(23, '\0') + "app\0\x20"s +
                                  scramble(sha2_plugin, nonce, "secret") + "shop\0"s + sha2_plugin + "\0\4\1a\1b"s}));
  CHECK(server.send(packets(2, {"\1\3", login_ok()})) == Step::done);
  CHECK(login.greeting().connection_id == 42);
  CHECK(login.capabilities() == 0x01b8a20d);
  CHECK(login.status() == (status::autocommit | status::no_backslash_escapes));
}

TEST_CASE("the proxy follows a switch to a plugin that it knows") {
  ServerLogin login({"app", "secret"});
  Peer server{login};
  greet(server);
  const std::string other_nonce(nonce_size, 'z');
  REQUIRE(server.send(packets(2, {"\xfe" + native + '\0' + other_nonce + '\0'})) == Step::need_more);
  CHECK(server.out == packets(3, {scramble(native, other_nonce, "secret")}));
  CHECK(server.send(packets(4, {"\xfemysql_clear_password\0"s})) == Step::failed);
  CHECK(server.out.empty());
  CHECK(login.error().message.find("'mysql_clear_password'") != std::string::npos);
}

TEST_CASE("the password itself travels only over TLS or a Unix socket") {
  for (const bool unix_socket : {false, true}) {
    ServerLogin login({.user = "app", .password = "secret", .tls = TlsUse::always, .unix_socket = unix_socket});
    Peer server{login};
    REQUIRE(greet(server) == (unix_socket ? Step::need_more : Step::start_tls));
    CHECK(is_tls_request(server.payload()) == !unix_socket);
    server.send("");
    server.send(packets(3, {"\1\4"}));
    CHECK(server.out == packets(4, {"secret\0"s}));
  }
}

TEST_CASE("without TLS the password is encrypted with the server's key") {
  const RsaKey key;
  for (const bool usable : {true, false}) {
    ServerLogin login({"app", "secret"});
    Peer server{login};
    greet(server);
    server.send(packets(2, {"\1\4"}));
    REQUIRE(server.out == packets(3, {"\2"}));
    REQUIRE(server.send(packets(4, {"\1" + (usable ? key.public_pem() : "no key")})) ==
            (usable ? Step::need_more : Step::failed));
    if (!usable) continue;
    CHECK(key.decrypt(server.payload()) == hex("12 07 00 16 00 12 67"));  // "secret\0" XOR the nonce
    CHECK(server.send(packets(6, {login_ok()})) == Step::done);
  }
}

TEST_CASE("a server without TLS is used only if TLS is optional") {
  Greeting greeting = mariadb_greeting();
  greeting.capabilities &= ~capability::ssl;
  for (const TlsUse tls : {TlsUse::if_possible, TlsUse::always}) {
    ServerLogin login({.user = "app", .password = "secret", .tls = tls});
    Peer server{login};
    CHECK(greet(server, greeting, native) == (tls == TlsUse::always ? Step::failed : Step::need_more));
    CHECK(server.out.empty() == (tls == TlsUse::always));
  }
}

TEST_CASE("a login to a server fails with its cause") {
  std::string greeting;
  write_greeting(greeting, mysql_greeting(), {sha2_plugin, nonce});
  const auto failure = [](std::string_view in, const std::string& database = "", TlsUse tls = TlsUse::never) {
    ServerLogin login({.user = "app", .password = "secret", .database = database, .tls = tls});
    std::string out;
    CHECK(login.advance(in, out) == Step::failed);
    return login.error().number;
  };
  CHECK(failure(packets(0, {hex("ff 1004") + "Too many connections"})) == 1040);
  CHECK(failure(greeting + packets(2, {hex("ff 1504") + "#28000Access denied"})) == 1045);
  CHECK(failure("HTTP/1.1 400 Bad Request") == 2012);
  CHECK(failure(greeting, "a\0b"s) == 2012);
  CHECK(failure(greeting + packets(2, {""})) == 2012);
  CHECK(failure(greeting + packets(2, {"\xfe"})) == 2059);
  CHECK(failure(greeting + packets(2, {"\xfe" + native + "\0short"s})) == 2012);
  CHECK(failure(greeting + packets(2, {"\1\3", "\1\3", "\1\3", "\1\3", "\1\3", "\1\3", "\1\3", "\1\3"})) == 2012);
  CHECK(failure(greeting + packets(3, {login_ok()}), "", TlsUse::always) == 2026);
}

}  // namespace tidemark::mysql
