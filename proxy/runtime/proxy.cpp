#include "proxy/runtime/proxy.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <list>
#include <thread>

#include "proxy/net/listener.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/runtime/http_server.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

using Workers = std::vector<std::unique_ptr<Worker>>;

void allow_many_sockets() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

HttpReply answer(std::string_view path, const Shared& shared, const Workers& workers) {
  if (path == "/metrics")
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = shared.metrics.render()};
  if (path == "/livez") return {.body = "ok\n"};
  if (path != "/readyz") return {.status = 404, .body = "there are /metrics, /livez and /readyz\n"};
  const bool ready = std::all_of(workers.begin(), workers.end(), [](const auto& worker) { return worker->ready(); });
  return ready ? HttpReply{.body = "ok\n"} : HttpReply{.status = 503, .body = "there is no Source\n"};
}

}  // namespace

// The main thread has the signals and HTTP, so that a scrape holds up no query. The first worker accepts for all.
int run_proxy(const Config& config) {
  allow_many_sockets();
  Shared shared(config);
  Workers workers;
  for (std::size_t index = 0; index < config.threads; ++index)
    workers.push_back(std::make_unique<Worker>(shared, index));

  std::size_t accepted = 0;
  const auto hand_over = [&](net::Accepted socket) {
    Worker& worker = *workers[accepted++ % workers.size()];
    if (&worker == workers.front().get()) return worker.serve(std::move(socket));
    worker.loop.post(
        [&worker, moved = std::make_shared<net::Accepted>(std::move(socket))] { worker.serve(std::move(*moved)); });
  };
  std::list<net::Listener> listeners;
  for (const net::Address& address : config.listen) {
    log::info("listening on {}", listeners.emplace_back(workers.front()->loop, address, hand_over).address().text());
  }

  net::Loop main_loop;
  std::optional<HttpServer> http;
  if (config.http)
    http.emplace(main_loop, *config.http, [&](std::string_view path) { return answer(path, shared, workers); });
  main_loop.on_termination([&] { main_loop.stop(); });

  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (const auto& worker : workers) threads.emplace_back([&worker] { worker->loop.run(); });
  main_loop.run();
  for (const auto& worker : workers) worker->loop.stop();
  return 0;
}

}  // namespace tidemark
