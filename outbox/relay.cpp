#include "outbox/relay.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>

#include "outbox/candidate.hpp"
#include "outbox/producer.hpp"
#include "outbox/table.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/observe/log_filter.hpp"
#include "proxy/runtime/http_server.hpp"

namespace tidemark::outbox {
namespace {

constexpr auto source_patience = 4s;
constexpr auto shutdown_patience = 10s;

std::size_t find_source(const Config& config) {
  const SourceFinder finder(config);
  for (const auto deadline = Clock::now() + source_patience; Clock::now() < deadline; pause({}, 10ms)) {
    if (const auto source = finder.source()) return *source;
  }
  throw std::runtime_error(finder.describe());
}

void list_failed(Table& table) {
  std::vector<Row> rows = table.list_failed();
  fmt::print("id\taggregatetype\taggregateid\ttype\tretry_count\tcreated_at\tlast_error\n");
  for (Row& row : rows) {
    for (std::string& field : row) field = log::one_line(field);
    fmt::print("{}\n", fmt::join(row, "\t"));
  }
  if (rows.size() == Table::max_listed) fmt::print(stderr, "only the first {} are shown\n", rows.size());
}

void run_once(const Config& config, const Command& command) {
  Table table(config, find_source(config), {});
  if (command.create_table) {
    fmt::print(fmt::runtime(table.create() ? "created {}\n" : "{} exists\n"), config.outbox.table);
  } else if (command.list_failed) {
    list_failed(table);
  } else if (command.retry == "all") {
    fmt::print("events to be retried: {}\n", table.retry(std::nullopt));
  } else {
    const std::string& id = command.retry ? *command.retry : *command.skip;
    if ((command.retry ? table.retry(id) : table.skip(id)) == 0) {
      throw std::runtime_error("no FAILED event has that id; --list-failed shows them");
    }
    fmt::print("{} {}\n", log::one_line(id), command.retry ? "will be retried" : "is skipped");
  }
}

HttpReply answer(std::string_view path, const SourceFinder& finder, std::span<const Figures> figures) {
  const std::optional<std::size_t> server = finder.source();
  const Figures* const source = server ? &figures[*server] : nullptr;
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = render_metrics(figures, source)};
  }
  if (path == "/livez") return {.body = "ok\n"};
  if (path != "/readyz") return {.status = 404, .body = "there are /metrics, /livez and /readyz\n"};
  if (source == nullptr || source->source_up == 0) return {.status = 503, .body = "the outbox table cannot be read\n"};
  return {.body = source->leader == 0 ? "standby\n" : "leader\n"};
}

void complain_without_source(const std::stop_token& stop, const SourceFinder& finder) {
  while (pause(stop, source_patience)) {
    if (!finder.source()) log::warning("{}", finder.describe());
  }
}

// A server that hangs can hold a thread for ever. Leaving at any moment is safe, since it only repeats events.
void exit_unless_stopped(const std::stop_token& stop) {
  if (!pause(stop, shutdown_patience)) return;
  log::warning("a server does not answer; stopping without it");
  std::_Exit(EXIT_SUCCESS);
}

void publish(const Config& config) {
  static_cast<void>(Producer(config.outbox.kafka));  // a standby too must refuse a bad property at once
  std::jthread last_resort;
  net::Loop loop;
  loop.on_termination([&] { loop.stop(); });
  const SourceFinder finder(config);
  std::vector<Figures> figures(finder.servers());
  std::optional<HttpServer> http;
  if (config.http)
    http.emplace(loop, *config.http, [&](std::string_view path) { return answer(path, finder, figures); });

  std::vector<std::jthread> threads;
  threads.emplace_back(complain_without_source, std::cref(finder));
  for (std::size_t server = 0; server < finder.servers(); ++server) {
    threads.emplace_back(
        [&, server](const std::stop_token& stop) { Candidate(config, finder, server, figures[server]).run(stop); });
  }
  loop.run();
  for (std::jthread& thread : threads) thread.request_stop();
  last_resort = std::jthread(exit_unless_stopped);
}

}  // namespace

int run(const Config& config, const Command& command) {
  if (command.print_schema) {
    fmt::print("{}", Sql(config).schema());
  } else if (command.create_table || command.list_failed || command.retry || command.skip) {
    try {
      run_once(config, command);
    } catch (const verify::DatabaseError& error) {
      throw std::runtime_error(explain(error));
    }
  } else {
    publish(config);
  }
  return EXIT_SUCCESS;
}

}  // namespace tidemark::outbox
