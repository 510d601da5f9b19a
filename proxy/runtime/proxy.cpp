#include "proxy/runtime/proxy.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <list>
#include <thread>

#include "proxy/net/listener.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/runtime/http_server.hpp"
#include "proxy/runtime/reloader.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

constexpr std::chrono::seconds status_patience{1};

void allow_many_sockets() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// The main thread has the signals, reloads and HTTP, so that none holds up a query. The first worker accepts for all.
class Proxy {
 public:
  Proxy(const Config& config, const std::function<Config()>& load)
      : shared_(config),
        reloader_(loop_, config, load, shared_.metrics,
                  [this](const std::shared_ptr<const Setup>& setup) { publish(setup); }),
        shutdown_timer_(loop_, [this] { go_on_shutting_down(); }) {
    for (std::size_t index = 0; index < config.threads; ++index) {
      workers_.push_back(std::make_unique<Worker>(shared_, index, reloader_.setup()));
    }
    for (const net::Address& address : config.listen) {
      listeners_.emplace_back(workers_.front()->loop, address,
                              [this](net::Accepted socket) { hand_over(std::move(socket)); });
      log::info("listening on {}", listeners_.back().address().text());
    }
    if (config.http) http_.emplace(loop_, *config.http, [this](std::string_view path) { return answer(path); });
    loop_.on_termination([this] { go_on_shutting_down(); });
    loop_.on_hangup([this] { reloader_.reload(); });
  }

  void run() {
    std::vector<std::jthread> threads;
    threads.reserve(workers_.size());
    for (const auto& worker : workers_) threads.emplace_back([&worker] { worker->run(); });
    loop_.run();
    for (const auto& worker : workers_) worker->loop.stop();
  }

 private:
  enum class Phase : std::uint8_t { serving, leaving, draining };

  const Config& config() const { return reloader_.setup()->config; }

  void hand_over(net::Accepted socket) {
    Worker& worker = *workers_[accepted_++ % workers_.size()];
    if (&worker == workers_.front().get()) return worker.serve(std::move(socket));
    worker.loop.post(
        [&worker, moved = std::make_shared<net::Accepted>(std::move(socket))] { worker.serve(std::move(*moved)); });
  }

  void publish(const std::shared_ptr<const Setup>& setup) {
    for (const auto& worker : workers_) worker->loop.post([&worker, setup] { worker->adopt(setup); });
  }

  // A signal or the timer ends each phase.
  void go_on_shutting_down() {
    const auto now = net::Clock::now();
    if (phase_ == Phase::serving) {
      phase_ = Phase::leaving;
      shutdown_timer_.set(now + config().shutdown_delay);
    } else if (phase_ == Phase::leaving) {
      phase_ = Phase::draining;
      log::info("shutting down once open transactions have ended");
      shutdown_timer_.set(now + config().shutdown_timeout);
      workers_.front()->loop.post([this] {
        listeners_.clear();
        for (const auto& worker : workers_)
          worker->loop.post([this, &worker] { worker->drain([this] { worker_drained(); }); });
      });
    } else {
      log::warning("shutting down with clients still at work");
      loop_.stop();
    }
  }

  void worker_drained() {
    if (++drained_ == workers_.size()) loop_.stop();
  }

  // A worker that does not answer in time is left out.
  std::vector<WorkerStatus> statuses() {
    std::vector<std::future<WorkerStatus>> asked;
    for (const auto& worker : workers_) {
      const auto promise = std::make_shared<std::promise<WorkerStatus>>();
      asked.push_back(promise->get_future());
      worker->loop.post([&worker, promise] { promise->set_value(worker->status()); });
    }
    const auto limit = net::Clock::now() + status_patience;
    std::vector<WorkerStatus> answers;
    for (auto& future : asked) {
      if (future.wait_until(limit) == std::future_status::ready) answers.push_back(future.get());
    }
    return answers;
  }

  HttpReply answer(std::string_view path) {
    if (path == "/metrics") {
      statuses();
      return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = shared_.metrics.render()};
    }
    if (path == "/status") {
      return {.content_type = "application/json",
              .body = status_json(statuses(), shared_.metrics, config().reads.offload)};
    }
    if (path == "/livez") return {.body = "ok\n"};
    if (path != "/readyz") return {.status = 404, .body = "there are /metrics, /status, /livez and /readyz\n"};
    if (phase_ != Phase::serving) return {.status = 503, .body = "shutting down\n"};
    const bool ready = std::ranges::all_of(workers_, [](const auto& worker) { return worker->ready(); });
    return ready ? HttpReply{.body = "ok\n"} : HttpReply{.status = 503, .body = "no Source has been found yet\n"};
  }

  net::Loop loop_;
  Shared shared_;
  Reloader reloader_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::list<net::Listener> listeners_;  // the first worker's, once it runs
  std::size_t accepted_ = 0;
  std::optional<HttpServer> http_;
  net::Timer shutdown_timer_;
  Phase phase_ = Phase::serving;
  std::atomic<std::size_t> drained_ = 0;
};

}  // namespace

int run_proxy(const std::function<Config()>& load) {
  allow_many_sockets();
  Proxy(load(), load).run();
  return 0;
}

}  // namespace tidemark
