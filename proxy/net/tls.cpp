#include "proxy/net/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <stdexcept>

#include "proxy/net/descriptor.hpp"
#include "proxy/net/tls_session.hpp"

namespace tidemark::net {
namespace {

// The first error in OpenSSL's queue is the cause; the rest tell how it was passed up.
std::string take_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return error_text(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

void require_loaded(int result, std::string_view what, const std::string& file) {
  if (result != 1) throw std::runtime_error(fmt::format("cannot use {} as the TLS {}: {}", file, what, take_error()));
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) throw std::runtime_error("cannot set up TLS: " + take_error());
  SSL_CTX* raw = context.get();
  if (SSL_CTX_get_min_proto_version(raw) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Database clients do not resume sessions, and a cache would be a lock shared by all threads.
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(raw, 0);
  // An encrypted key must fail, not ask for its passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return -1; });
  return context;
}

void load_identity(SSL_CTX* context, const std::string& cert_file, const std::string& key_file) {
  const std::string& key = key_file.empty() ? cert_file : key_file;
  require_loaded(SSL_CTX_use_certificate_chain_file(context, cert_file.c_str()), "certificate", cert_file);
  require_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), "key", key);
  require_loaded(SSL_CTX_check_private_key(context), "key", key);
}

void load_authorities(SSL_CTX* context, const std::string& ca_file) {
  require_loaded(SSL_CTX_load_verify_file(context, ca_file.c_str()), "certificate authority", ca_file);
}

bool name_peer(SSL* ssl, const std::string& host, bool check) {
  ASN1_OCTET_STRING* ip = a2i_IPADDRESS(host.c_str());
  const bool is_ip = ip != nullptr;
  ASN1_OCTET_STRING_free(ip);
  if (!is_ip && !host.empty() && SSL_set_tlsext_host_name(ssl, host.c_str()) != 1) return false;
  if (!check) return true;
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  return !host.empty() && SSL_set1_host(ssl, host.c_str()) == 1;  // which takes an IP address too
}

}  // namespace

TlsContext::TlsContext(const ListenTls& options) : context_(make_context(TLS_server_method())), accepts_(true) {
  load_identity(context_.get(), options.cert_file, options.key_file);
  if (options.ca_file.empty()) return;
  load_authorities(context_.get(), options.ca_file);
  SSL_CTX_set_client_CA_list(context_.get(), SSL_load_client_CA_file(options.ca_file.c_str()));
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

TlsContext::TlsContext(const ConnectTls& options)
    : context_(make_context(TLS_client_method())), checks_host_(options.mode == ConnectTls::Mode::verify_full) {
  if (!options.cert_file.empty()) load_identity(context_.get(), options.cert_file, options.key_file);
  // As in libpq, an authority that is given is checked in every mode.
  if (!options.ca_file.empty()) {
    load_authorities(context_.get(), options.ca_file);
  } else if (checks_host_ || options.mode == ConnectTls::Mode::verify_ca) {
    require_loaded(SSL_CTX_set_default_verify_paths(context_.get()), "certificate authority", "the system's store");
  } else {
    return;
  }
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
}

// Unlike memory BIOs, this one keeps no buffers of its own on an idle connection.
BIO* TlsSession::make_bio(TlsSession* session) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "tidemark");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* data, std::size_t size, std::size_t* count) {
      std::string_view& incoming = static_cast<TlsSession*>(BIO_get_data(bio))->incoming_;
      *count = incoming.copy(data, size);
      incoming.remove_prefix(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* data, std::size_t size, std::size_t* count) {
      static_cast<TlsSession*>(BIO_get_data(bio))->wire_.append({data, size});
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* bio = BIO_new(method);
  if (bio != nullptr) BIO_set_data(bio, session);
  return bio;
}

TlsSession::TlsSession(const TlsContext& context, const std::string& host, ByteQueue& wire)
    : ssl_(SSL_new(context.context_.get()), SSL_free), wire_(wire) {
  BIO* bio = ssl_ ? make_bio(this) : nullptr;
  if (bio == nullptr) {
    end_reason_ = "TLS: " + take_error();
    return;
  }
  SSL_set_bio(ssl_.get(), bio, bio);
  if (context.accepts_) {
    SSL_set_accept_state(ssl_.get());
  } else if (name_peer(ssl_.get(), host, context.checks_host_)) {
    ERR_clear_error();
    succeeded(SSL_connect(ssl_.get()));
  } else {
    end_reason_ = fmt::format("TLS: '{}' cannot be the name of a server", host);
  }
}

void TlsSession::receive(std::string_view encrypted, ByteQueue& plain) {
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  incoming_ = encrypted;
  ERR_clear_error();
  while (!ended() && !incoming_.empty()) {
    std::size_t count = 0;
    if (!succeeded(SSL_read_ex(ssl_.get(), record.data(), record.size(), &count))) break;
    plain.append({record.data(), count});
  }
  incoming_ = {};
  if (!held_.empty() && encrypt(held_)) std::string().swap(held_);
}

void TlsSession::send(std::string_view plain) {
  if (!held_.empty() || !encrypt(plain)) held_.append(plain);
}

bool TlsSession::encrypt(std::string_view plain) {
  if (ended()) return false;
  std::size_t count = 0;
  ERR_clear_error();
  return succeeded(SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &count));
}

void TlsSession::say_goodbye() {
  if (!ended() && SSL_is_init_finished(ssl_.get()) == 1) SSL_shutdown(ssl_.get());
}

bool TlsSession::succeeded(int result) {
  if (result == 1) return true;
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return false;
  if (error == SSL_ERROR_ZERO_RETURN) {
    end_reason_ = "closed by the peer";
    return false;
  }
  end_reason_ = "TLS: " + take_error();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
    end_reason_ += fmt::format(": {}", X509_verify_cert_error_string(verdict));
  }
  return false;
}

}  // namespace tidemark::net
