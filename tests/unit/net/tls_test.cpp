#include "proxy/net/tls.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "tests/unit/net/loopback.hpp"

using namespace tidemark::net;
using namespace tidemark::net::test;
using Mode = ConnectTls::Mode;

namespace {

// A self-signed certificate, which is its own authority.
struct Identity {
  Identity(const Folder& folder, const std::string& name)
      : cert(folder.file(name + ".crt")), key(folder.file(name + ".key")) {
    const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> pair(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                                                              EVP_PKEY_free);
    const std::unique_ptr<X509, void (*)(X509*)> x509(X509_new(), X509_free);
    X509_set_version(x509.get(), X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(x509.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(x509.get()), 3600);
    X509_NAME* subject = X509_get_subject_name(x509.get());
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                               -1, 0);
    X509_set_issuer_name(x509.get(), subject);
    X509_set_pubkey(x509.get(), pair.get());
    X509_EXTENSION* names = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:db.test,IP:127.0.0.1");
    X509_add_ext(x509.get(), names, -1);
    X509_EXTENSION_free(names);
    REQUIRE(X509_sign(x509.get(), pair.get(), nullptr) > 0);

    using File = std::unique_ptr<BIO, int (*)(BIO*)>;
    PEM_write_bio_X509(File(BIO_new_file(cert.c_str(), "w"), BIO_free).get(), x509.get());
    PEM_write_bio_PrivateKey(File(BIO_new_file(key.c_str(), "w"), BIO_free).get(), pair.get(), nullptr, nullptr, 0,
                             nullptr, nullptr);
  }

  std::string cert;
  std::string key;
};

struct Certificates {
  // "ok" if a secret that the client sends at once arrives; otherwise why the connection ended, as both sides see it.
  std::string attempt(const ConnectTls& options, const std::string& host) const {
    Loopback link;
    link.server.stream->start_tls(TlsContext(listen));
    link.client.stream->start_tls(TlsContext(options), host);
    link.client.send("secret");
    run_until(link.loop, [&] { return link.server.inputs > 0 || (link.server.closed && link.client.closed); });
    if (link.server.stream->input() == "secret") return "ok";
    return link.client.closed.value_or("") + " / " + link.server.closed.value_or("");
  }

  Folder folder;
  Identity server{folder, "server"};
  Identity other{folder, "other"};
  ListenTls listen{server.cert, server.key, "", false};
};

doctest::String printable(const std::string& text) { return text.c_str(); }

}  // namespace

TEST_CASE_FIXTURE(Certificates, "each mode checks what it promises") {
  const doctest::Contains untrusted("certificate verify failed: self-signed");
  CHECK(attempt({Mode::require, "", "", ""}, "wrong.test") == "ok");
  CHECK(printable(attempt({Mode::require, other.cert, "", ""}, "db.test")) == untrusted);

  CHECK(attempt({Mode::verify_ca, server.cert, "", ""}, "wrong.test") == "ok");
  CHECK(printable(attempt({Mode::verify_ca, other.cert, "", ""}, "db.test")) == untrusted);
  CHECK(printable(attempt({Mode::verify_ca, "", "", ""}, "db.test")) == untrusted);

  const ConnectTls full{Mode::verify_full, server.cert, "", ""};
  CHECK(attempt(full, "db.test") == "ok");
  CHECK(attempt(full, "127.0.0.1") == "ok");
  CHECK(printable(attempt(full, "wrong.test")) == doctest::Contains("hostname mismatch"));
  CHECK(printable(attempt(full, "127.0.0.2")) == doctest::Contains("IP address mismatch"));
  CHECK(printable(attempt(full, "")) == doctest::Contains("cannot be the name of a server"));
}

TEST_CASE_FIXTURE(Certificates, "a listener with an authority wants a client certificate from it") {
  listen.ca_file = other.cert;
  CHECK(attempt({Mode::require, "", other.cert, other.key}, "db.test") == "ok");
  CHECK(printable(attempt({Mode::require, "", server.cert, server.key}, "db.test")) ==
        doctest::Contains("verify failed"));
  CHECK(printable(attempt({}, "db.test")) == doctest::Contains("did not return a certificate"));
}

TEST_CASE_FIXTURE(Certificates, "a bad file is named, with the cause") {
  const std::string missing = folder.file("missing");
  const std::string expected = "cannot use " + missing + " as the TLS certificate: No such file or directory";
  CHECK_THROWS_WITH(TlsContext(ListenTls{missing, server.key, "", false}), expected.c_str());
  CHECK_THROWS_WITH(TlsContext(ListenTls{server.cert, other.key, "", false}),
                    doctest::Contains("other.key as the TLS key: key values mismatch"));
  CHECK_THROWS_WITH(TlsContext(ConnectTls{Mode::verify_ca, server.key, "", ""}),
                    doctest::Contains("server.key as the TLS certificate authority"));
}

TEST_CASE_FIXTURE(Certificates, "TLS starts in mid-stream, and the greeting of TLS may have arrived already") {
  Loopback link;
  link.client.stream->output() = "clear";
  link.client.stream->start_tls(TlsContext(ConnectTls{}), "db.test");
  run_until(link.loop, [&] { return link.server.stream->input().size() > 5; });
  CHECK(link.server.stream->input().starts_with("clear"));
  link.server.stream->consume(5);
  link.server.stream->start_tls(TlsContext(listen));

  const std::string bytes = numbered(more_than_sockets_hold);
  link.server.send(bytes);
  CHECK(link.server.stream->backlog() >= bytes.size());
  link.await_input(link.client, bytes);
  CHECK(link.server.drains == 1);
}

TEST_CASE_FIXTURE(Certificates, "clear text from before the switch cannot pass for encrypted") {
  Loopback link;
  link.client.send("injected text");
  link.await_input(link.server, "injected text");
  link.server.stream->start_tls(TlsContext(listen));
  CHECK_FALSE(link.server.closed.has_value());
  CHECK(link.await_close(link.server).starts_with("TLS: "));
  CHECK(link.server.stream->input().empty());
}

TEST_CASE_FIXTURE(Certificates, "close() waits for the handshake to send what it has") {
  Loopback link;
  link.server.stream->start_tls(TlsContext(listen));
  link.client.stream->start_tls(TlsContext(ConnectTls{}), "db.test");
  link.client.stream->output() = "cancel";
  link.client.stream->close();
  link.client.stream.reset();
  CHECK(link.await_close(link.server) == "closed by the peer");
  CHECK(link.server.stream->input() == "cancel");
}
