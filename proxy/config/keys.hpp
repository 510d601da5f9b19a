#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/config/config.hpp"
#include "proxy/config/url.hpp"

namespace tidemark::config {

inline constexpr std::size_t max_replicas = 32;
inline constexpr std::string_view user_key_prefix = "users[].";

// One value, or one item of a list.
struct Value {
  std::string text;
  std::string where;                // file:line, or the flag
  std::filesystem::path directory;  // of its file; empty for a flag
  std::string name = {};            // what stands for the * of a key that ends in one
  bool verbatim = false;            // ${ is no variable here
};

// A Config while keys are being applied, before they are checked against each other.
struct Draft {
  Config config;
  DatabaseUrl url;
  User user;         // the entry of `users` that is being read
  User source_user;  // from `password` or `password_file`
};

struct Key {
  enum class Text : std::uint8_t {
    plain,
    password,  // not trimmed, and never shown
    url,       // never shown; its parser expands variables
  };
  std::string_view name;
  void (*apply)(Draft&, const Value&);
  Text text = Text::plain;
  void (*clear)(Draft&) = nullptr;  // only a list has this; `apply` then adds an item

  // Such a key stands for any name after its prefix, and takes one value for each.
  bool is_open() const { return name.ends_with('*'); }
  std::string_view prefix() const { return name.substr(0, name.size() - 1); }
};

// Every key, in the order in which they are applied. A test holds docs/configuration.md to this list.
std::span<const Key> keys();

// TIDEMARK_READS_SCOPE for reads.scope; empty if the key has no variable.
std::string variable_of(const Key& key);

// The absolute path of a file that could be read, which joins Config::secret_files.
std::string readable_file(Draft& draft, const Value& value);

// Throws ConfigError, with the nearest name, if there is no such key.
const Key& find_key(std::string_view name, std::string_view where);

}  // namespace tidemark::config
