#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/sql/ascii.hpp"
#include "proxy/config/config.hpp"
#include "proxy/config/error.hpp"

// Single values as people type them. Each function throws ConfigError with the cause, but without the text that it was
// given, since only the caller knows whether that is secret.
namespace tidemark::config {

std::string_view trim(std::string_view text);
std::string_view without_final_newline(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

// Replaces each ${VAR} with its value, and $${ with ${. The text around the variables goes through `decode`.
std::string expand_variables(std::string_view text, std::string (*decode)(std::string_view) = nullptr);

std::string read_file(const std::filesystem::path& path);

unsigned parse_number(std::string_view text, unsigned least, unsigned most);
std::chrono::microseconds parse_duration(std::string_view text);
std::size_t parse_size(std::string_view text);
bool parse_bool(std::string_view text);
net::ConnectTls::Mode parse_tls_mode(std::string_view text);

template <typename T>
T parse_choice(std::string_view text, std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (sql::lower_case(text) == name) return value;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  throw ConfigError("expected one of " + names);
}

std::uint16_t parse_port(std::string_view text);

// host, host:port, [IPv6]:port, a bare IPv6 address, or an absolute path with or without :port.
net::Address parse_address(std::string_view text, std::uint16_t default_port);

// Gives a Unix socket the path of its file, and no port. PostgreSQL's sockets are named by their directory and port.
net::Address locate_socket(net::Address address, Protocol protocol);

}  // namespace tidemark::config
