#include "proxy/commands/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "outbox/relay.hpp"
#include "proxy/check/check.hpp"
#include "proxy/commands/explain.hpp"
#include "proxy/commands/run.hpp"
#include "proxy/commands/status.hpp"
#include "proxy/config/values.hpp"
#include "proxy/observe/log_filter.hpp"
#include "proxy/verify/verify.hpp"

namespace tidemark {
namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

// An option whose value `read` takes, or refuses with ConfigError.
CLI::Option* add_value(CLI::App& command, const std::string& flag, const std::string& value_name,
                       const std::string& help, const std::function<void(const std::string&)>& read) {
  const auto read_all = [=](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) read(value);
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("{}: {}", flag, error.what()));
    }
    return true;
  };
  return command.add_option(flag, read_all, help)->type_name(value_name);
}

CLI::Option* repeatable(CLI::Option* option) { return option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll); }

CLI::Option* add_config_file(CLI::App& command, std::string& file, const char* help) {
  return command.add_option("-c,--config", file, help)->type_name("FILE")->envname("TIDEMARK_CONFIG");
}

// The flags that stand for keys of the file.
class KeyFlags {
 public:
  KeyFlags(CLI::App& command, commands::RunOptions& options) : command_(command), overrides_(options.overrides) {
    add_config_file(command, options.config_file, "A YAML file with the settings");
    add("--source", "source", "URL", "The Source: postgres:// or mysql://user:password@host[:port]/database");
    repeatable(add_value(command, "--set", "KEY=VALUE", "Any key of the file, such as log.level=debug; may be repeated",
                         [&overrides = overrides_](const std::string& text) {
                           const std::size_t equals = text.find('=');
                           if (equals == text.npos) throw ConfigError("expected key=value, such as log.level=debug");
                           overrides.push_back({"--set", text.substr(0, equals), text.substr(equals + 1)});
                         }));
  }

  CLI::Option* add(const char* flag, const char* key, const char* value_name, const char* help) {
    return add_value(command_, flag, value_name, help, [&overrides = overrides_, flag, key](const std::string& value) {
      overrides.push_back({flag, key, value});
    });
  }

  void add_replica() { repeatable(add("--replica", "replicas", "HOST[:PORT]", "A Replica; repeat it for each")); }

  void add_http() {
    add("--http", "http", "ADDRESS", "Where metrics and health checks are served, or off (127.0.0.1:9480)");
  }

 private:
  CLI::App& command_;
  std::vector<Override>& overrides_;
};

CLI::App* add_run(CLI::App& app, commands::RunOptions& options) {
  CLI::App& run = *app.add_subcommand("run", "Run the proxy");
  run.footer(
      "Flags win over variables such as TIDEMARK_READS_SCOPE, and those over the file.\n"
      "${VAR} in a value is taken from the environment.\n"
      "SIGHUP reloads the settings. SIGTERM lets open transactions finish, then exits.\n\nExample:\n"
      "  tidemark run --source 'postgres://app:${DB_PASSWORD}@db1/shop' --replica db2 --replica db3");
  KeyFlags flags(run, options);
  flags.add_replica();
  repeatable(flags.add("--listen", "listen", "ADDRESS",
                       "Where clients connect; may be repeated (127.0.0.1:6432, or :6033 for MySQL)"));
  flags.add_http();
  flags.add("--threads", "threads", "N", "Event loops (1)");
  flags.add("--scope", "reads.scope", "SCOPE", "Whose writes a read must see: everyone or connection (everyone)");
  return &run;
}

CLI::App* add_check(CLI::App& app, commands::RunOptions& options, bool& strict) {
  CLI::App& check =
      *app.add_subcommand("check", "Report what is wrong with the servers and settings, and how to mend it");
  check.footer(
      "It takes the same settings as `run`, and changes nothing. Exits with 1 if it finds an error, and with 2 if the\n"
      "settings cannot be read.\n\nExample:\n  tidemark check --config tidemark.yaml");
  KeyFlags(check, options).add_replica();
  check.add_flag("--strict", strict, "Exit with 1 on a warning too");
  return &check;
}

int run_check(const commands::RunOptions& options, bool strict) {
  const check::Report report = check::examine(commands::load(options));
  fmt::print("{}", report.text());
  return report.count(check::Severity::error) > 0 || (strict && report.count(check::Severity::warning) > 0) ? failure
                                                                                                            : 0;
}

CLI::App* add_status(CLI::App& app, commands::StatusOptions& options) {
  CLI::App& status = *app.add_subcommand("status", "Show the servers, lag and routes of a running proxy");
  add_config_file(status, options.config_file, "The proxy's file, for its `http` address");
  status.add_option("--http", options.http, "The proxy's `http` address (127.0.0.1:9480)")->type_name("ADDRESS");
  status.add_flag("--json", options.json, "Print it as JSON");
  return &status;
}

CLI::App* add_relay(CLI::App& app, commands::RunOptions& options, outbox::Command& command) {
  CLI::App& relay = *app.add_subcommand("relay", "Publish the outbox table to Kafka");
  relay.footer("Example:\n  tidemark relay --config tidemark.yaml --set outbox.kafka.bootstrap.servers=kafka:9092");
  KeyFlags(relay, options).add_http();
  CLI::App& once = *relay.add_option_group("Tasks", "Do one thing, and exit")->require_option(0, 1);
  once.add_flag("--create-table", command.create_table, "Make the outbox table, unless it exists");
  once.add_flag("--print-schema", command.print_schema, "Print the statements that make the table");
  once.add_flag("--list-failed", command.list_failed, "Print the FAILED events");
  add_value(once, "--retry", "ID|all", "Make FAILED events PENDING again",
            [&command](const std::string& id) { command.retry = id; });
  add_value(once, "--skip", "ID", "Give up a FAILED event, so that its key moves on",
            [&command](const std::string& id) { command.skip = id; });
  return &relay;
}

CLI::App* add_explain(CLI::App& app, commands::ExplainOptions& options) {
  CLI::App& explain = *app.add_subcommand("explain", "Print where a statement would run, and why");
  explain.footer(
      "No server is asked, so views, row policies and the client's state are not taken into account.\n\nExample:\n"
      "  tidemark explain --dialect mysql 'SELECT * FROM orders FOR UPDATE'");
  add_value(explain, "--dialect", "NAME", "mysql, mariadb or postgres", [&options](const std::string& name) {
    using sql::Dialect;
    options.dialect = config::parse_choice<Dialect>(name, {{"mysql", Dialect::mysql},
                                                           {"mariadb", Dialect::mariadb},
                                                           {"postgres", Dialect::postgres},
                                                           {"postgresql", Dialect::postgres}});
  })->required();
  add_config_file(explain, options.config_file, "A YAML file whose `routing` section applies");
  explain.add_option("SQL", options.statement, "The statement; read from standard input if it is - or absent");
  return &explain;
}

CLI::App* add_verify(CLI::App& app, verify::Options& options) {
  using verify::Session;
  CLI::App& command = *app.add_subcommand("verify", "Check read-your-writes and monotonic reads at any endpoints");
  command.footer(
      "It makes a table of its own, and removes it. Exits with 1 on a violation.\n\nExample:\n"
      "  tidemark verify 'postgres://app:${DB_PASSWORD}@127.0.0.1:6432/shop'");
  const auto add_duration = [&](const char* flag, std::chrono::microseconds& field, const char* help) {
    add_value(command, flag, "TIME", help, [&field](const std::string& text) { field = config::parse_duration(text); });
  };
  const auto add_number = [&](const char* flag, auto& field, const char* help) {
    add_value(command, flag, "N", help, [&field](const std::string& text) {
      field = config::parse_number(text, 0, std::numeric_limits<unsigned>::max());
    });
  };
  command.add_option("URL", options.urls, "Endpoints: postgres:// or mysql://user:password@host[:port]/database")
      ->required();
  repeatable(add_value(command, "--write-url", "URL", "Writes go here, and reads to the others; may be repeated",
                       [&options](const std::string& url) { options.write_urls.push_back(url); }));
  add_number("--operations", options.operations, "Stop after this many; 0 for no limit (20000)");
  add_duration("--duration", options.duration, "Stop after this long, if that is sooner");
  add_duration("--warm-up", options.warm_up, "Reads this early are checked, but left out of the shares");
  add_number("--users", options.users, "Simulated users (8)");
  add_number("--connections", options.connections, "To each URL (16)");
  command.add_option("--write-share", options.write_share, "Of requests (0.2)");
  add_duration("--think", options.think, "A user's mean pause between requests (0s)");
  add_number("--seed", options.seed, "For the users' choices (1)");
  command.add_flag("--prepared", options.prepared, "Use prepared statements");
  add_value(command, "--session", "KIND", "How users say who they are: none, connection, name, token or sticky (none)",
            [&options](const std::string& kind) {
              options.session = config::parse_choice<Session>(kind, {{"none", Session::none},
                                                                     {"connection", Session::connection},
                                                                     {"name", Session::name},
                                                                     {"token", Session::token},
                                                                     {"sticky", Session::sticky}});
            });
  command.add_flag("--by-set", options.by_set, "Give the name or token by SET, not in a comment");
  add_duration("--sticky-time", options.sticky_time,
               "How long a sticky user reads at the write URLs after a write (2s)");
  command.add_flag("--json", options.json, "Print the report as JSON");
  return &command;
}

// CLI11 would print every argument that it did not expect, and one may be a password.
std::string describe_unexpected(const CLI::App& app) {
  for (const std::string& argument : app.remaining(true)) {
    if (argument.starts_with("--") && argument != "--") {
      return "unknown option " + argument.substr(0, argument.find_first_of("= "));
    }
  }
  return app.get_subcommands().empty() ? "unknown command" : "there is an argument too many, or an unknown option";
}

int report(std::string_view message, int status) {
  fmt::print(stderr, "tidemark: {}\n", log::one_line(message));
  return status;
}

int report_usage(const CLI::App& app, std::string_view message) {
  const auto given = app.get_subcommands();
  const std::string command = given.empty() ? "" : given.front()->get_name() + " ";
  return report(fmt::format("{}; see `tidemark {}--help`", message, command), bad_usage);
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  CLI::App app("A proxy for MySQL, MariaDB and PostgreSQL that sends reads to Replicas without making them stale.",
               "tidemark");
  app.set_version_flag("--version", "tidemark " TIDEMARK_VERSION);
  app.require_subcommand(0, 1);
  app.footer("`tidemark COMMAND --help` describes a command.");
  commands::RunOptions run_options;
  commands::ExplainOptions explain_options;
  commands::StatusOptions status_options;
  bool strict = false;
  verify::Options verify_options;
  outbox::Command relay_command;
  const CLI::App* run = add_run(app, run_options);
  const CLI::App* check = add_check(app, run_options, strict);
  const CLI::App* status = add_status(app, status_options);
  const CLI::App* explain = add_explain(app, explain_options);
  const CLI::App* verify = add_verify(app, verify_options);
  const CLI::App* relay = add_relay(app, run_options, relay_command);

  try {
    app.parse(argc, argv);
    if (run->parsed()) return commands::run(run_options);
    if (check->parsed()) return run_check(run_options, strict);
    if (relay->parsed()) return outbox::run(commands::load(run_options), relay_command);
    if (verify->parsed()) return verify::run(verify_options);
    if (status->parsed()) commands::status(status_options);
    if (explain->parsed()) commands::explain(explain_options);
    return app.get_subcommands().empty() ? report_usage(app, "give a command") : 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    return report_usage(app, describe_unexpected(app));
  } catch (const CLI::ParseError& error) {
    return report_usage(app, error.what());
  } catch (const ConfigError& error) {
    return report(error.what(), bad_usage);
  } catch (const std::exception& error) {
    return report(error.what(), failure);
  }
}

}  // namespace tidemark
