#include "proxy/commands/run.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/proxy.hpp"

namespace tidemark::commands {
namespace {

log::Level level_of(Config::LogLevel level) {
  static_assert(static_cast<int>(Config::LogLevel::error) == static_cast<int>(log::Level::error));
  return static_cast<log::Level>(level);
}

}  // namespace

Config load(const RunOptions& options) {
  Config config = load_config(options.config_file, options.overrides);
  log::set_level(level_of(config.log_level));
  log::set_format(config.log_json ? log::Format::json : log::Format::text);
  return config;
}

int run(const RunOptions& options) {
  return run_proxy([&] { return load(options); });
}

}  // namespace tidemark::commands
