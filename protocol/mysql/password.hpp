#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/mysql/handshake.hpp"

// The arithmetic of the two login plugins.
namespace tidemark::mysql {

inline constexpr std::string_view native_password = "mysql_native_password";
inline constexpr std::string_view caching_sha2_password = "caching_sha2_password";
inline constexpr std::size_t nonce_size = 20;

// caching_sha2_password's messages after the scramble.
namespace sha2 {
inline constexpr std::string_view request_public_key = "\x02";
inline constexpr std::string_view scramble_accepted = "\x03";
inline constexpr std::string_view password_needed = "\x04";
}  // namespace sha2

inline bool is_supported(std::string_view plugin) {
  return plugin == native_password || plugin == caching_sha2_password;
}

// Printable, because clients take it for a C string. Nullopt if the system has no randomness.
std::optional<std::string> make_nonce();

// The answer to a supported plugin's challenge. It is empty for an empty password, and if OpenSSL refuses the digest.
std::string scramble(std::string_view plugin, std::string_view nonce, std::string_view password);

// Compares in constant time. An empty password matches nothing.
bool matches(const PluginData& answer, std::string_view nonce, std::string_view password);

// The password for a server that has no cached hash of it. Nullopt if the key is unusable or too small.
std::optional<std::string> encrypt_password(std::string_view public_key_pem, std::string_view nonce,
                                            std::string_view password);

}  // namespace tidemark::mysql
