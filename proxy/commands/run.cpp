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

int run(const RunOptions& options) {
  const Config config = load_config(options.config_file, options.overrides);
  log::set_level(level_of(config.log_level));
  return run_proxy(config);
}

}  // namespace tidemark::commands
