#include "proxy/verify/verify.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "proxy/config/url.hpp"
#include "proxy/verify/crowd.hpp"

namespace tidemark::verify {
namespace {

constexpr int clean = 0;
constexpr int violation = 1;
constexpr int could_not_run = 2;

constexpr unsigned max_users = 100'000;
constexpr unsigned max_connections = 1000;
constexpr std::chrono::milliseconds watch_interval{20};
constexpr std::chrono::seconds stop_limit{5};

std::atomic<bool> interrupted = false;

// The first signal ends the run in good order; a second ends the process.
void handle_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void complain(std::string_view message) {
  fmt::print(stderr, "tidemark verify: {}\n", message.substr(0, message.find('\n')));
}

void require(bool holds, const std::string& message) {
  if (!holds) throw std::invalid_argument(message);
}

void check(const Options& options) {
  const Session session = options.session;
  require(!options.urls.empty(), "give at least one URL");
  require(options.users >= 1 && options.users <= max_users, fmt::format("--users must be from 1 to {}", max_users));
  require(options.connections >= 1 && options.connections <= max_connections,
          fmt::format("--connections must be from 1 to {}", max_connections));
  require(options.write_share >= 0 && options.write_share < 1, "--write-share must be at least 0 and under 1");
  require(session != Session::sticky || !options.write_urls.empty(), "--session sticky needs --write-url");
  require(session != Session::connection || options.write_urls.empty(),
          "--session connection cannot have --write-url: a user keeps to one connection");
  require(!options.by_set || session == Session::name || session == Session::token,
          "--by-set needs --session name or --session token");
}

std::vector<DatabaseUrl> parse(const std::vector<std::string>& texts, Protocol protocol) {
  std::vector<DatabaseUrl> urls;
  for (const std::string& text : texts) {
    urls.push_back(parse_database_url(text));
    require(urls.back().protocol == protocol, "the URLs must be all mysql:// or all postgres://");
    require(!urls.back().database.empty(), "a URL must name the database in which to make the table");
  }
  return urls;
}

// Has the table in the database for as long as it lives.
class TableOwner {
 public:
  TableOwner(const Table& table, const std::vector<DatabaseUrl>& urls) : table_(table), urls_(urls) {
    const auto connection = connect(urls.front());
    try {
      table.create(*connection);
    } catch (const DatabaseError&) {
      drop();
      throw;
    }
  }

  ~TableOwner() {
    if (const auto failure = drop()) complain(fmt::format("could not drop the table {}: {}", table_.name(), *failure));
  }

 private:
  std::optional<std::string> drop() const {
    std::optional<std::string> failure;
    for (const DatabaseUrl& url : urls_) {
      try {
        table_.drop(*connect(url));
        return std::nullopt;
      } catch (const DatabaseError& error) {
        failure = error.what();
      }
    }
    return failure;
  }

  const Table& table_;
  const std::vector<DatabaseUrl>& urls_;
};

// Waits for the end of the run. Returns false if it ended because no request succeeds.
bool watch(const Crowd& crowd, const Options& options, Clock::time_point start) {
  for (;; std::this_thread::sleep_for(watch_interval)) {
    const Crowd::Progress progress = crowd.progress();
    const auto now = Clock::now();
    if (progress.finished || interrupted) return true;
    if (options.duration.count() > 0 && now - start >= options.duration) return true;
    if (now - progress.last_success > answer_limit + 2 * options.think) return false;
  }
}

// A thread that is stuck in a driver cannot be called back. It is left behind, and its pointer keeps the crowd alive.
void stop(Crowd& crowd, std::vector<std::thread>& threads) {
  crowd.stop();
  const auto give_up = Clock::now() + stop_limit;
  while (!crowd.progress().finished && Clock::now() < give_up) std::this_thread::sleep_for(watch_interval);
  const bool finished = crowd.progress().finished;
  for (std::thread& thread : threads) finished ? thread.join() : thread.detach();
}

int simulate(const std::shared_ptr<Crowd>& crowd, const Options& options) {
  crowd->connect([] { return interrupted.load(); });
  const auto start = Clock::now();
  std::vector<std::thread> threads(crowd->threads());
  for (std::thread& thread : threads) thread = std::thread([crowd] { crowd->serve(); });
  const bool answered = watch(*crowd, options, start);
  stop(*crowd, threads);

  const Report report = crowd->progress().report;
  const auto elapsed = Clock::now() - start;
  fmt::print("{}", options.json ? report.json(elapsed) : report.text(elapsed));
  if (report.violated()) return violation;
  if (!answered) throw std::runtime_error(fmt::format("no request succeeded for {} s", answer_limit.count()));
  if (!report.checked_a_read()) throw std::runtime_error("no read found the table, so nothing was checked");
  return clean;
}

}  // namespace

int run(const Options& options) {
  try {
    check(options);
    const Protocol protocol = parse_database_url(options.urls.front()).protocol;
    const auto urls = parse(options.urls, protocol);
    const auto write_urls = parse(options.write_urls, protocol);
    handle_signals();
    const Table table(protocol, options);
    const TableOwner owner(table, write_urls.empty() ? urls : write_urls);
    return simulate(std::make_shared<Crowd>(options, table, urls, write_urls), options);
  } catch (const std::exception& error) {
    complain(error.what());
    return could_not_run;
  }
}

}  // namespace tidemark::verify
