#include "protocol/postgres/scram.hpp"

#include <fmt/core.h>
#include <idn-free.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stringprep.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <utility>

namespace tidemark::postgres {
namespace {

constexpr std::size_t key_size = SHA256_DIGEST_LENGTH;
constexpr std::size_t salt_size = 16;
constexpr std::size_t nonce_size = 18;
constexpr std::string_view no_channel_binding = "n,,";
constexpr std::string_view channel_binding_not_offered = "y,,";

const unsigned char* octets(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* writable(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
int int_size(std::string_view text) { return static_cast<int>(text.size()); }

// These calls fail only without memory or entropy, and to go on with a key of zeros would let anyone in.
void require(bool succeeded) {
  if (!succeeded) std::abort();
}

std::string random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  require(RAND_bytes(writable(bytes), int_size(bytes)) == 1);
  return bytes;
}

std::string sha256(std::string_view data) {
  std::string digest(key_size, '\0');
  require(SHA256(octets(data), data.size(), writable(digest)) != nullptr);
  return digest;
}

std::string hmac(std::string_view key, std::string_view data) {
  std::string digest(key_size, '\0');
  require(HMAC(EVP_sha256(), key.data(), int_size(key), octets(data), data.size(), writable(digest), nullptr) !=
          nullptr);
  return digest;
}

std::string exclusive_or(std::string left, std::string_view right) {
  for (std::size_t i = 0; i < key_size; ++i) left[i] = static_cast<char>(left[i] ^ right[i]);
  return left;
}

bool equal_in_constant_time(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(writable(text), octets(bytes), int_size(bytes));
  return text;
}

// Empty unless `text` is exactly the encoding of something.
std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(writable(bytes), octets(text), int_size(text));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  bytes.resize(static_cast<std::size_t>(std::max(size - padding, 0)));
  return to_base64(bytes) == text ? bytes : std::string();
}

// Like the server and libpq, takes a password as it is if SASLprep refuses it or leaves nothing.
std::string sasl_prepare(const std::string& password) {
  char* prepared = nullptr;
  if (stringprep_profile(password.c_str(), &prepared, "SASLprep", STRINGPREP_NO_UNASSIGNED) != STRINGPREP_OK) {
    return password;
  }
  const std::unique_ptr<char, void (*)(void*)> owner(prepared, idn_free);
  return *prepared == '\0' ? password : prepared;
}

std::string salt_password(std::string_view password, std::string_view salt, std::uint32_t iterations) {
  const std::string prepared = sasl_prepare(std::string(password));
  std::string salted(key_size, '\0');
  require(PKCS5_PBKDF2_HMAC(prepared.data(), int_size(prepared), octets(salt), int_size(salt),
                            static_cast<int>(iterations), EVP_sha256(), int_size(salted), writable(salted)) == 1);
  return salted;
}

std::string client_key_of(std::string_view salted) { return hmac(salted, "Client Key"); }
std::string server_key_of(std::string_view salted) { return hmac(salted, "Server Key"); }

std::string salt_of(std::string_view user) {
  static const std::string key = random_bytes(key_size);
  return hmac(key, user).substr(0, salt_size);
}

// Takes "name=value" and its comma off the front.
std::optional<std::string_view> take_attribute(std::string_view& text, char name) {
  if (text.size() < 2 || text[0] != name || text[1] != '=') return std::nullopt;
  const std::size_t end = std::min(text.find(','), text.size());
  const std::string_view value = text.substr(2, end - 2);
  text.remove_prefix(std::min(end + 1, text.size()));
  return value;
}

bool is_nonce(std::optional<std::string_view> text) {
  return text && !text->empty() && std::all_of(text->begin(), text->end(), [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

ScramSecret ScramSecret::derive(std::string_view user, std::string_view password) {
  std::string salt = salt_of(user);
  const std::string salted = salt_password(password, salt, iterations);
  return {std::move(salt), sha256(client_key_of(salted)), server_key_of(salted)};
}

// No key is known whose hash is all zeros.
ScramSecret ScramSecret::mock(std::string_view user) {
  return {salt_of(user), std::string(key_size, '\0'), std::string(key_size, '\0')};
}

std::string ScramCache::salted_password(std::string_view password, std::string_view salt, std::uint32_t iterations) {
  for (const Entry& entry : entries_) {
    if (entry.salt == salt && entry.iterations == iterations && entry.password == password) return entry.salted;
  }
  if (entries_.size() == capacity) entries_.pop_front();
  entries_.push_back({std::string(password), std::string(salt), iterations, salt_password(password, salt, iterations)});
  return entries_.back().salted;
}

std::string scram_nonce() { return to_base64(random_bytes(nonce_size)); }

ScramServer::ScramServer(ScramSecret secret, std::string nonce)
    : secret_(std::move(secret)), nonce_(std::move(nonce)) {}

std::optional<std::string> ScramServer::challenge(std::string_view client_first) {
  gs2_header_ = client_first.substr(0, no_channel_binding.size());
  if (gs2_header_ != no_channel_binding && gs2_header_ != channel_binding_not_offered) return std::nullopt;
  const std::string_view bare = client_first.substr(gs2_header_.size());
  std::string_view rest = bare;
  if (!take_attribute(rest, 'n')) return std::nullopt;  // the start-up message has named the user
  const auto client_nonce = take_attribute(rest, 'r');
  if (!is_nonce(client_nonce)) return std::nullopt;

  nonce_.insert(0, *client_nonce);
  std::string server_first = fmt::format("r={},s={},i={}", nonce_, to_base64(secret_.salt), ScramSecret::iterations);
  transcript_ = fmt::format("{},{},", bare, server_first);
  return server_first;
}

ScramServer::Verdict ScramServer::verify(std::string_view client_final) {
  constexpr std::string_view proof_prefix = ",p=";
  const std::size_t proof_at = client_final.rfind(proof_prefix);
  if (proof_at == std::string_view::npos) return Verdict::malformed;
  const std::string proof = from_base64(client_final.substr(proof_at + proof_prefix.size()));
  std::string_view rest = client_final.substr(0, proof_at);
  transcript_.append(rest);
  if (proof.size() != key_size || take_attribute(rest, 'c') != to_base64(gs2_header_) ||
      take_attribute(rest, 'r') != nonce_) {
    return Verdict::malformed;
  }

  const std::string client_key = exclusive_or(proof, hmac(secret_.stored_key, transcript_));
  if (!equal_in_constant_time(sha256(client_key), secret_.stored_key)) return Verdict::wrong_password;
  server_final_ = "v=" + to_base64(hmac(secret_.server_key, transcript_));
  return Verdict::accepted;
}

ScramClient::ScramClient(std::string nonce) : nonce_(std::move(nonce)) {}

std::string ScramClient::client_first() const { return fmt::format("{}n=,r={}", no_channel_binding, nonce_); }

std::optional<std::string> ScramClient::respond(std::string_view server_first, std::string_view password,
                                                ScramCache& cache) {
  std::string_view rest = server_first;
  const auto nonce = take_attribute(rest, 'r');
  const std::string salt = from_base64(take_attribute(rest, 's').value_or(""));
  const std::string_view count = take_attribute(rest, 'i').value_or("");
  std::uint32_t iterations = 0;
  const bool is_number = std::from_chars(count.begin(), count.end(), iterations).ptr == count.end();
  if (!is_nonce(nonce) || !nonce->starts_with(nonce_) || salt.empty() || !is_number || iterations == 0 ||
      iterations > max_iterations) {
    return std::nullopt;
  }

  const std::string without_proof = fmt::format("c={},r={}", to_base64(no_channel_binding), *nonce);
  const std::string transcript =
      fmt::format("{},{},{}", client_first().substr(no_channel_binding.size()), server_first, without_proof);
  const std::string salted = cache.salted_password(password, salt, iterations);
  const std::string client_key = client_key_of(salted);
  server_signature_ = hmac(server_key_of(salted), transcript);
  return without_proof + ",p=" + to_base64(exclusive_or(client_key, hmac(sha256(client_key), transcript)));
}

bool ScramClient::verify(std::string_view server_final) const {
  const std::string signature = from_base64(take_attribute(server_final, 'v').value_or(""));
  return !signature.empty() && equal_in_constant_time(signature, server_signature_);
}

}  // namespace tidemark::postgres
