#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "protocol/postgres/client_login.hpp"
#include "protocol/postgres/server_login.hpp"
#include "tests/unit/postgres/wire.hpp"

using namespace tidemark;
using namespace tidemark::postgres;
using namespace wire;
using Step = Login::Step;

namespace {

const std::string ssl_request = packet(int32(80877103));
const std::string gss_request = packet(int32(80877104));
const std::string user_app = text("user") + text("app");
const std::string accepted = message('R', int32(0));
const std::string scram_offer = message('R', int32(10) + text("SCRAM-SHA-256") + '\0');
const std::string ready = message('S', text("b") + text("1")) + message('N', text("Mnote") + '\0') +
                          message('S', text("a") + text("2")) + message('K', int32(7) + int32(9)) + message('Z', "I");

std::string startup(const std::string& parameters = user_app, std::uint32_t version = 0x3'0000) {
  return packet(int32(version) + parameters + '\0');
}

std::string scram_first(const std::string& data, const std::string& mechanism = "SCRAM-SHA-256") {
  return message('p', text(mechanism) + int32(data.size()) + data);
}

// One end of a connection. TLS is only counted.
template <typename SomeLogin>
struct Side {
  Step feed(std::string_view bytes) {
    unread += bytes;
    while (step == Step::need_more) {
      std::string_view in = unread;
      step = login.advance(in, out);
      unread = std::string(in);
      if (step != Step::start_tls) break;
      ++tls_starts;
      step = Step::need_more;
    }
    return step;
  }

  std::string take() { return std::exchange(out, {}); }

  SomeLogin login;
  Step step = Step::need_more;
  int tls_starts = 0;
  std::string unread{};
  std::string out{};
};

const ScramSecret* only_app(std::string_view user) {
  static const ScramSecret secret = ScramSecret::derive("app", "secret");
  return user == "app" ? &secret : nullptr;
}

Side<ClientLogin> as_server(TlsUse tls = TlsUse::never, bool unix_socket = false) {
  return {ClientLogin(tls, unix_socket, only_app)};
}

Side<ServerLogin> as_client(TlsUse tls = TlsUse::never, bool unix_socket = false, const std::string& user = "app",
                            const std::string& password = "secret") {
  static ScramCache cache;
  return {ServerLogin({user, password, "shop", {{"z", "1"}, {"a", ""}}, tls, unix_socket}, cache)};
}

// Plays a peer's bytes, split in two at every point. No part short of the whole may complete the login.
template <typename SomeLogin>
Side<SomeLogin> play(const Side<SomeLogin>& fresh, std::string_view script) {
  Side<SomeLogin> whole = fresh;
  whole.feed(script);
  for (std::size_t cut = 0; cut < script.size(); ++cut) {
    Side<SomeLogin> split = fresh;
    CHECK(split.feed(script.substr(0, cut)) != Step::done);
    CHECK(split.feed(script.substr(cut)) == whole.step);
    CHECK(split.out.size() == whole.out.size());
    CHECK(split.login.error().message == whole.login.error().message);
  }
  return whole;
}

template <typename SomeLogin>
std::string failure(const Side<SomeLogin>& fresh, std::string_view script) {
  const Side<SomeLogin> side = play(fresh, script);
  CHECK(side.step == Step::failed);
  return side.login.error().sqlstate;
}

// Passes bytes one at a time, for a number of round trips.
void converse(Side<ServerLogin>& client, Side<ClientLogin>& server, int rounds = 4) {
  client.feed("");
  for (; rounds > 0; --rounds) {
    for (const char c : client.take()) server.feed({&c, 1});
    for (const char c : server.take()) client.feed({&c, 1});
  }
}

bool logs_in(const std::string& stored, const std::string& given) {
  const ScramSecret secret = ScramSecret::derive("app", stored);
  Side<ClientLogin> server{ClientLogin(TlsUse::never, false, [&](std::string_view) { return &secret; })};
  auto client = as_client(TlsUse::never, false, "app", given);
  converse(client, server);
  return server.step == Step::done;
}

}  // namespace

TEST_CASE("the two logins complete each other") {
  auto client = as_client(TlsUse::always);
  auto server = as_server(TlsUse::always);
  converse(client, server);
  CHECK(server.step == Step::done);
  CHECK(server.tls_starts == 1);
  CHECK(client.tls_starts == 1);
  CHECK_FALSE(server.login.cancel_key().has_value());
  CHECK(server.login.user() == "app");
  CHECK(server.login.database() == "shop");
  CHECK(server.login.parameters() == Parameters{{"z", "1"}, {"a", ""}});

  CHECK(client.feed(ready + "next") == Step::done);
  CHECK(client.unread == "next");
  CHECK(client.login.server_parameters() == Parameters{{"b", "1"}, {"a", "2"}});
  CHECK(client.login.backend_key() == BackendKey{7, 9});
}

TEST_CASE("an unknown user looks like a wrong password") {
  for (const std::string user : {"app", "nobody"}) {
    auto client = as_client(TlsUse::never, false, user, user == "app" ? "wrong" : "secret");
    auto server = as_server();
    converse(client, server);
    CHECK(server.step == Step::failed);
    CHECK(client.login.error().sqlstate == "28P01");
    CHECK(client.login.error().message == "password authentication failed for user \"" + user + '"');
  }
  CHECK(ScramSecret::mock("app").salt == only_app("app")->salt);
  CHECK(ScramSecret::mock("a").salt != ScramSecret::mock("b").salt);
}

TEST_CASE("passwords go through SASLprep, unless it refuses them") {
  CHECK(logs_in("caf\u00E9", "cafe\u0301"));
  CHECK(logs_in("a b", "a\u00A0b\u00AD"));
  CHECK_FALSE(logs_in("caf\u00E9\a", "cafe\u0301\a"));
  CHECK_FALSE(logs_in("", "\u00AD"));
  CHECK(logs_in("\xFF\xC3", "\xFF\xC3"));
  CHECK_FALSE(logs_in("\xFF\xC3", "\xFE\xC3"));
}

TEST_CASE("a client's first packets") {
  SUBCASE("encryption that is not on offer is declined") {
    const auto server = play(as_server(), gss_request + ssl_request + startup());
    CHECK(server.out == "NN" + scram_offer);
    CHECK(server.login.database() == "app");
  }
  SUBCASE("what follows an SSLRequest is left to TLS") {
    auto server = as_server(TlsUse::if_possible);
    const std::string bytes = ssl_request + startup();
    std::string_view in = bytes;
    CHECK(server.login.advance(in, server.out) == Step::start_tls);
    CHECK(server.out == "S");
    CHECK(in == startup());
  }
  SUBCASE("TLS can be required, except on a Unix socket") {
    CHECK(failure(as_server(TlsUse::always), startup()) == "28000");
    CHECK(play(as_server(TlsUse::always, true), startup()).out == scram_offer);
  }
  SUBCASE("a newer protocol is negotiated down") {
    CHECK(play(as_server(), startup(user_app, 0x3'0002)).out == message('v', int32(0x3'0000) + int32(0)) + scram_offer);
    const auto server = play(as_server(), startup(user_app + text("_pq_.x") + text("1")));
    CHECK(server.out == message('v', int32(0x3'0000) + int32(1) + text("_pq_.x")) + scram_offer);
    CHECK(server.login.parameters().empty());
  }
  SUBCASE("a cancel needs no TLS and gets no answer") {
    const auto server = play(as_server(TlsUse::always), packet(int32(80877102) + int32(7) + int32(9)));
    CHECK(server.step == Step::done);
    CHECK(server.login.cancel_key() == BackendKey{7, 9});
    CHECK(server.out.empty());
  }
  SUBCASE("replication is refused") {
    CHECK(failure(as_server(), startup(user_app + text("replication") + text("database"))) == "0A000");
    CHECK(play(as_server(), startup(user_app + text("replication") + text("off"))).out == scram_offer);
  }
  SUBCASE("bad ones are refused") {
    CHECK(failure(as_server(), int32(7)) == "08P01");
    CHECK(failure(as_server(), int32(10'005)) == "08P01");
    CHECK(as_server().feed(int32(10'004)) == Step::need_more);
    CHECK(failure(as_server(), packet(int32(80877102) + int32(7))) == "08P01");
    CHECK(failure(as_server(), packet(int32(0x3'0000) + user_app)) == "08P01");
    CHECK(failure(as_server(), startup(user_app + '\0' + "x")) == "08P01");
    CHECK(failure(as_server(), startup("")) == "28000");
    CHECK(failure(as_server(), startup(user_app, 0x2'0000)) == "0A000");
    CHECK(failure(as_server(), ssl_request + ssl_request) == "0A000");
    CHECK(failure(as_server(TlsUse::always), ssl_request + gss_request) == "0A000");
  }
}

TEST_CASE("a client's bad SCRAM messages are refused") {
  for (const char* first : {"", "n,,", "n,,n=", "n,,n=,r=", "n,,n=,r=a b", "n,,m=x,n=,r=a", "n,a=admin,n=,r=a",
                            "p=tls-server-end-point,,n=,r=a"}) {
    CHECK(failure(as_server(), startup() + scram_first(first)) == "08P01");
  }
  CHECK(failure(as_server(), startup() + scram_first("n,,n=,r=a", "SCRAM-SHA-256-PLUS")) == "08P01");
  CHECK(failure(as_server(), startup() + message('Q', text("select 1"))) == "08P01");
  CHECK(failure(as_server(), startup() + 'p' + int32(1 << 20)) == "08P01");
  CHECK(failure(as_server(), startup() + scram_first("n,,n=,r=a") + message('p')) == "08P01");
}

TEST_CASE("the final SCRAM message must repeat the header and the nonce") {
  const std::string proof = ",p=" + std::string(43, 'A') + '=';
  const auto verdict = [](const std::string& header, const std::string& final_message) {
    ScramServer server(*only_app("app"), "S");
    REQUIRE(server.challenge(header + "n=,r=C").has_value());
    return server.verify(final_message);
  };
  CHECK(verdict("n,,", "c=biws,r=CS" + proof) == ScramServer::Verdict::wrong_password);
  CHECK(verdict("y,,", "c=eSws,r=CS" + proof) == ScramServer::Verdict::wrong_password);
  CHECK(verdict("y,,", "c=biws,r=CS" + proof) == ScramServer::Verdict::malformed);
  CHECK(verdict("n,,", "c=biws,r=C" + proof) == ScramServer::Verdict::malformed);
  for (const std::string bad : {"", "=", "==", "====", "AAAA", "!!!!"}) {
    CHECK(verdict("n,,", "c=biws,r=CS,p=" + bad) == ScramServer::Verdict::malformed);
  }
}

TEST_CASE("a server's bad SCRAM challenges are refused") {
  ScramCache cache;
  CHECK(ScramClient("C").respond("r=CS,s=c2FsdA==,i=1", "secret", cache).has_value());
  for (const char* challenge :
       {"", "r=XS,s=c2FsdA==,i=1", "r=CS,s=,i=1", "r=CS,s=c2FsdA,i=1", "r=CS,s=c2FsdA==", "r=CS,s=c2FsdA==,i=0",
        "r=CS,s=c2FsdA==,i=-1", "r=CS,s=c2FsdA==,i=1x", "r=CS,s=c2FsdA==,i=1000001", "r=CS,s=c2FsdA==,i=4294967297"}) {
    CHECK_FALSE(ScramClient("C").respond(challenge, "secret", cache).has_value());
  }
  CHECK_FALSE(ScramClient("C").verify("v="));
}

TEST_CASE("the cache tells passwords, salts and counts apart") {
  ScramCache cache;
  const std::string first = cache.salted_password("p", "s", 1);
  CHECK(cache.salted_password("p", "s", 1) == first);
  CHECK(cache.salted_password("q", "s", 1) != first);
  CHECK(cache.salted_password("p", "t", 1) != first);
  for (std::uint32_t count = 2; count < 2 * ScramCache::capacity; ++count) {
    CHECK(cache.salted_password("p", "s", count) != first);
  }
  CHECK(cache.salted_password("p", "s", 1) == first);
}

TEST_CASE("a server that starts SCRAM must prove that it knows the password") {
  CHECK(failure(as_client(), scram_offer + accepted + ready) == "08P01");
  CHECK(failure(as_client(TlsUse::never, true), scram_offer + message('R', int32(3))) == "08P01");

  auto client = as_client();
  auto server = as_server();
  converse(client, server, 2);
  CHECK(failure(client, accepted + ready) == "08P01");
  CHECK(failure(client, ready) == "08P01");
  CHECK(failure(client, message('R', int32(12) + "v=" + std::string(43, 'A') + '=') + accepted + ready) == "28000");
}

TEST_CASE("a server's other methods") {
  const std::string hello =
      startup(user_app + text("database") + text("shop") + text("z") + text("1") + text("a") + '\0');
  const std::string cleartext = message('R', int32(3)) + accepted + ready;
  const std::string password = message('p', text("secret"));
  SUBCASE("trust") {
    const auto client = play(as_client(TlsUse::if_possible), 'N' + accepted + ready);
    CHECK(client.step == Step::done);
    CHECK(client.out == ssl_request + hello);
  }
  SUBCASE("md5") {
    const auto client = play(as_client(), message('R', int32(5) + "salt") + accepted + ready);
    CHECK(client.step == Step::done);
    CHECK(client.out == hello + message('p', text("md57f097e06031b34893c20e25a0e68242c")));
  }
  SUBCASE("clear text only in private") {
    CHECK(play(as_client(TlsUse::always, true), cleartext).out == hello + password);
    CHECK(play(as_client(TlsUse::if_possible), 'S' + cleartext).out == ssl_request + hello + password);
    const auto exposed = play(as_client(TlsUse::if_possible), 'N' + cleartext);
    CHECK(exposed.step == Step::failed);
    CHECK(exposed.out == ssl_request + hello);
  }
  SUBCASE("the rest are refused") {
    CHECK(failure(as_client(), message('R', int32(7))) == "28000");
    CHECK(failure(as_client(), message('R', int32(10) + text("OAUTHBEARER") + '\0')) == "28000");
  }
}

TEST_CASE("a server's refusal or nonsense fails the login") {
  const std::string refusal = message('E', text("SFATAL") + text("C3D000") + text("Mno such database") + '\0');
  CHECK(failure(as_client(), accepted + refusal) == "3D000");
  CHECK(failure(as_client(TlsUse::always), "N") == "08001");
  CHECK(failure(as_client(TlsUse::if_possible), refusal) == "08P01");
  for (const std::string& nonsense : {std::string("HTTP/1.1 400"), ready, message('R'), message('E', "x"),
                                      accepted + accepted, accepted + message('K'), accepted + message('Z')}) {
    CHECK(failure(as_client(), nonsense) == "08P01");
  }
  auto flooded = as_client();
  flooded.feed(accepted);
  for (std::size_t i = 0; i <= ServerLogin::max_server_parameters; ++i) flooded.feed(message('S', text("a") + '\0'));
  CHECK(flooded.step == Step::failed);
}

TEST_CASE("a cancel goes out once TLS is settled") {
  const std::string request = packet(int32(80877102) + int32(7) + int32(9));
  Side<CancelLogin> plain{CancelLogin({7, 9}, TlsUse::never, false)};
  CHECK(plain.feed("") == Step::done);
  CHECK(plain.out == request);

  const Side<CancelLogin> fresh{CancelLogin({7, 9}, TlsUse::always, false)};
  const auto encrypted = play(fresh, "S");
  CHECK(encrypted.step == Step::done);
  CHECK(encrypted.tls_starts == 1);
  CHECK(encrypted.out == ssl_request + request);
  CHECK(play(fresh, "N").out == ssl_request);
}
