#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/mysql/constants.hpp"

// The messages with which a login starts. Writers append a whole packet and return the next sequence number.
namespace tidemark::mysql {

// Servers allow 64 KiB of connection attributes.
inline constexpr std::size_t max_login_payload = std::size_t{72} << 10;

struct Greeting {
  std::string version;  // as on the wire: MariaDB 10 puts "5.5.5-" first
  Capabilities capabilities = 0;
  std::uint8_t collation = utf8mb4_general_ci;
  Status status = status::autocommit;
  std::uint32_t connection_id = 0;

  bool is_mariadb() const { return (capabilities & capability::long_password) == 0 || version.contains("MariaDB"); }
};

// What a client says about itself.
struct Hello {
  Capabilities capabilities = 0;  // those that both sides have
  std::uint8_t collation = utf8mb4_general_ci;
  std::string user = {};
  std::string database = {};
  std::string attributes = {};  // the names and values, without their total length

  std::string_view program_name() const;  // empty if it has no such attribute
};

// A login plugin's name with a server's nonce or a client's answer.
struct PluginData {
  std::string plugin;
  std::string data;
};

bool parse_greeting(std::string_view payload, Greeting& greeting, PluginData& challenge);
std::uint8_t write_greeting(std::string& out, const Greeting& greeting, const PluginData& challenge);

bool parse_hello(std::string_view payload, Capabilities offered, Hello& hello, PluginData& answer);
std::uint8_t write_hello(std::string& out, std::uint8_t sequence, const Hello& hello, const PluginData& answer);

bool is_tls_request(std::string_view payload);
std::uint8_t write_tls_request(std::string& out, std::uint8_t sequence, const Hello& hello);

// Updates `hello`, whose capabilities stay.
bool parse_change_user(std::string_view payload, Hello& hello, PluginData& answer);

std::optional<PluginData> parse_auth_switch(std::string_view payload);
std::uint8_t write_auth_switch(std::string& out, std::uint8_t sequence, const PluginData& challenge);

}  // namespace tidemark::mysql
