#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

// SCRAM-SHA-256 (RFC 5802 and 7677) without channel binding, for both sides.
namespace tidemark::postgres {

inline constexpr std::string_view scram_mechanism = "SCRAM-SHA-256";

// What a server keeps of a password. Deriving it takes milliseconds; a login with it, microseconds.
struct ScramSecret {
  static constexpr std::uint32_t iterations = 4096;  // the server's default

  // The salt depends on `user`, and is made just as for an unknown user, so that it tells nothing.
  static ScramSecret derive(std::string_view user, std::string_view password);
  // No password matches it.
  static ScramSecret mock(std::string_view user);

  std::string salt;
  std::string stored_key;
  std::string server_key;
};

// Salted passwords of recent logins, so that a new connection costs no key derivation. For one thread.
class ScramCache {
 public:
  static constexpr std::size_t capacity = 64;

  std::string salted_password(std::string_view password, std::string_view salt, std::uint32_t iterations);

 private:
  struct Entry {
    std::string password;
    std::string salt;
    std::uint32_t iterations;
    std::string salted;
  };
  std::deque<Entry> entries_;
};

std::string scram_nonce();

class ScramServer {
 public:
  enum class Verdict : std::uint8_t { accepted, wrong_password, malformed };

  ScramServer(ScramSecret secret, std::string nonce);

  // The server-first message, or nothing if the client's is malformed or asks for what was not offered.
  std::optional<std::string> challenge(std::string_view client_first);
  Verdict verify(std::string_view client_final);
  const std::string& server_final() const { return server_final_; }  // once accepted

 private:
  ScramSecret secret_;
  std::string nonce_;
  std::string gs2_header_;
  std::string transcript_;
  std::string server_final_;
};

class ScramClient {
 public:
  // A server chooses the count, and the derivation holds up the thread.
  static constexpr std::uint32_t max_iterations = 1'000'000;

  explicit ScramClient(std::string nonce);

  std::string client_first() const;
  // The client-final message, or nothing if the server's is malformed or asks for too many iterations.
  std::optional<std::string> respond(std::string_view server_first, std::string_view password, ScramCache& cache);
  // Whether the server has proved that it knows the password.
  bool verify(std::string_view server_final) const;

 private:
  std::string nonce_;
  std::string server_signature_;
};

}  // namespace tidemark::postgres
