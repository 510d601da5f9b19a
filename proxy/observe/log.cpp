#include "proxy/observe/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>

#include "proxy/observe/log_filter.hpp"

namespace tidemark::log {
namespace {

constexpr std::array spdlog_levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

std::atomic<Level> threshold = Level::info;

struct Output {
  Output() {
    logger.set_level(spdlog::level::debug);
    use(Format::text);
  }

  void use(Format wanted) {
    format = wanted;
    logger.set_pattern(format == Format::json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                              : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                       spdlog::pattern_time_type::utc);
  }

  std::mutex mutex;
  Format format = Format::text;
  RepeatLimiter limiter;
  spdlog::logger logger{"tidemark", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

Output& shared_output() {
  static Output output;
  return output;
}

// The size of the control character that starts the text, or 0. Beyond ASCII these are U+0080 to U+009F, and the
// line and paragraph separators.
std::size_t control_size(std::string_view text) {
  const auto byte = [&](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) <= 0x9f) return 2;
  if (byte(0) == 0xe2 && byte(1) == 0x80 && (byte(2) == 0xa8 || byte(2) == 0xa9)) return 3;
  return 0;
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

}  // namespace

std::string one_line(std::string_view text) {
  constexpr std::size_t longest_character = 4;
  std::string line;
  while (!text.empty()) {
    const std::size_t slack = continues_character(text.front()) ? longest_character : 0;
    if (line.size() >= max_message_size + slack) return fmt::format("{}... ({} more bytes)", line, text.size());
    const std::size_t control = control_size(text);
    if (control == 0) line += text.front();
    for (const char byte : text.substr(0, control)) line += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    text.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return line;
}

std::optional<std::size_t> RepeatLimiter::admit(const std::string& message, Time now) {
  if (seen_.size() >= max_remembered && !seen_.contains(message)) seen_.clear();
  Repeats& repeats = seen_.try_emplace(message, Repeats{now}).first->second;
  std::size_t dropped = 0;
  if (now - repeats.since >= window) {
    dropped = repeats.count - std::min(repeats.count, burst);
    repeats = {now};
  }
  if (++repeats.count > burst) return std::nullopt;
  return dropped;
}

void set_level(Level level) { threshold.store(level, std::memory_order_relaxed); }

void set_format(Format format) {
  Output& output = shared_output();
  const std::lock_guard lock(output.mutex);
  output.use(format);
}

bool enabled(Level level) { return level >= threshold.load(std::memory_order_relaxed); }

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  std::string line = one_line(message);
  Output& output = shared_output();
  const std::lock_guard lock(output.mutex);
  const auto dropped = output.limiter.admit(line, std::chrono::steady_clock::now());
  if (!dropped) return;
  if (*dropped > 0) line += fmt::format(" ({} repeats were not logged)", *dropped);
  if (output.format == Format::json) {
    line = nlohmann::json(line).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  output.logger.log(spdlog_levels[static_cast<std::size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace tidemark::log
