#include "protocol/mysql/password.hpp"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <memory>

namespace tidemark::mysql {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

unsigned char* raw(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

// Empty on failure.
std::string digest(const EVP_MD* algorithm, std::string_view bytes) {
  std::string result(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), raw(result), &size, algorithm, nullptr) != 1) return {};
  result.resize(size);
  return result;
}

// XOR with a repeated pad. Empty if the pad is.
std::string masked(std::string bytes, std::string_view pad) {
  if (pad.empty()) return {};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(bytes[i] ^ pad[i % pad.size()]);
  return bytes;
}

int no_passphrase(char*, int, int, void*) { return -1; }

std::optional<std::string> rsa_encrypt(std::string_view pem, std::string plain) {
  const Owned<BIO> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
  if (!source) return std::nullopt;
  // Without a callback, a PEM that claims to be encrypted makes OpenSSL prompt on the terminal.
  const Owned<EVP_PKEY> key(PEM_read_bio_PUBKEY(source.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key) return std::nullopt;
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  std::string encrypted(static_cast<std::size_t>(EVP_PKEY_get_size(key.get())), '\0');
  std::size_t size = encrypted.size();
  if (!context || EVP_PKEY_encrypt_init(context.get()) <= 0 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) <= 0 ||
      EVP_PKEY_encrypt(context.get(), raw(encrypted), &size, raw(plain), plain.size()) <= 0) {
    return std::nullopt;
  }
  encrypted.resize(size);
  return encrypted;
}

}  // namespace

std::optional<std::string> make_nonce() {
  constexpr unsigned first_character = '0';
  constexpr unsigned characters = 64;
  std::string nonce(nonce_size, '\0');
  if (RAND_bytes(raw(nonce), nonce_size) != 1) return std::nullopt;
  for (char& c : nonce) c = static_cast<char>(first_character + static_cast<unsigned char>(c) % characters);
  return nonce;
}

std::string scramble(std::string_view plugin, std::string_view nonce, std::string_view password) {
  if (password.empty()) return {};
  const bool native = plugin == native_password;
  const EVP_MD* algorithm = native ? EVP_sha1() : EVP_sha256();
  const std::string once = digest(algorithm, password);
  const std::string twice = digest(algorithm, once);
  return masked(once, digest(algorithm, native ? std::string(nonce) + twice : twice + std::string(nonce)));
}

bool matches(const PluginData& answer, std::string_view nonce, std::string_view password) {
  const std::string expected = scramble(answer.plugin, nonce, password);
  return !expected.empty() && answer.data.size() == expected.size() &&
         CRYPTO_memcmp(answer.data.data(), expected.data(), expected.size()) == 0;
}

std::optional<std::string> encrypt_password(std::string_view public_key_pem, std::string_view nonce,
                                            std::string_view password) {
  std::optional<std::string> encrypted = rsa_encrypt(public_key_pem, masked(std::string(password) + '\0', nonce));
  ERR_clear_error();  // or the thread's next TLS call would report it as its own
  return encrypted;
}

}  // namespace tidemark::mysql
