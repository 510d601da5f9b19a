#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// Lines on standard error, from any thread. Arguments may hold users' text: a message is always one line.
namespace tidemark::log {

enum class Level : std::uint8_t { debug, info, warning, error };
enum class Format : std::uint8_t { text, json };

void set_level(Level level);
void set_format(Format format);
bool enabled(Level level);
void write(Level level, std::string_view message);

template <typename... Args>
void debug(fmt::format_string<Args...> text, Args&&... args) {
  if (enabled(Level::debug)) write(Level::debug, fmt::vformat(text, fmt::make_format_args(args...)));
}

template <typename... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::info, fmt::vformat(text, fmt::make_format_args(args...)));
}

template <typename... Args>
void warning(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::warning, fmt::vformat(text, fmt::make_format_args(args...)));
}

template <typename... Args>
void error(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::error, fmt::vformat(text, fmt::make_format_args(args...)));
}

}  // namespace tidemark::log
