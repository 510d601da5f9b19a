#include "proxy/verify/crowd.hpp"

#include <fmt/format.h>

#include <thread>

namespace tidemark::verify {
namespace {

constexpr std::chrono::seconds table_arrival_limit{5};
constexpr std::chrono::milliseconds retry_pause{50};

Clock::duration random_part(std::chrono::microseconds time, double least, double most, Random& random) {
  return std::chrono::duration_cast<Clock::duration>(time * std::uniform_real_distribution(least, most)(random));
}

}  // namespace

Crowd::Crowd(const Options& options, Table table, const std::vector<DatabaseUrl>& urls,
             const std::vector<DatabaseUrl>& write_urls)
    : options_(options),
      table_(std::move(table)),
      pool_(urls, options.connections),
      write_pool_(write_urls, options.connections),
      users_(options.users) {
  Random seeds(options.seed);
  for (unsigned id = 0; id < options.users; ++id) {
    users_[id].id = id;
    users_[id].random.seed(seeds());
    if (options.session == Session::name) users_[id].identity = fmt::format("{}-{}", table_.name(), id);
  }
}

void Crowd::connect(const std::function<bool()>& interrupted) {
  const auto give_up = Clock::now() + table_arrival_limit;
  for (Pool* pool : {&pool_, &write_pool_}) {
    for (std::size_t index = 0; index < pool->size() && !interrupted(); ++index) {
      Pool::Lease lease = pool->take(index);
      while (!table_.read(lease.connection(), options_.users - 1, "") && Clock::now() < give_up && !interrupted()) {
        std::this_thread::sleep_for(retry_pause);
      }
      if (options_.session == Session::token) table_.take_token(lease.connection(), "");
    }
  }
  last_success_ = Clock::now();
  warm_at_ = last_success_ + options_.warm_up;
  for (User& user : users_) due_.emplace(last_success_ + random_part(options_.think, 0, 1, user.random), &user);
}

unsigned Crowd::threads() const {
  // A request has a choice of connections only while some are free.
  const std::size_t most = options_.session == Session::connection ? pool_.size() : (options_.connections + 1) / 2;
  return static_cast<unsigned>(std::min<std::size_t>(options_.users, most));
}

void Crowd::serve() {
  while (User* const user = next_user()) put_back(*user, request(*user));
}

void Crowd::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

Crowd::Progress Crowd::progress() const {
  const std::lock_guard lock(mutex_);
  return {report_, last_success_, over() && in_flight_ == 0};
}

bool Crowd::over() const {
  return stopped_ || (options_.operations > 0 && succeeded_ + in_flight_ >= options_.operations);
}

Crowd::User* Crowd::next_user() {
  std::unique_lock lock(mutex_);
  // There are no more threads than users, so a thread without a user always finds one waiting.
  while (!over()) {
    const auto [time, user] = *due_.begin();
    if (time <= Clock::now()) {
      due_.erase(due_.begin());
      ++in_flight_;
      return user;
    }
    changed_.wait_until(lock, time);
  }
  return nullptr;
}

void Crowd::put_back(User& user, bool succeeded) {
  const auto now = Clock::now();
  const auto pause = random_part(options_.think, 0.5, 1.5, user.random) + (succeeded ? Clock::duration() : retry_pause);
  const std::lock_guard lock(mutex_);
  --in_flight_;
  if (succeeded) {
    ++succeeded_;
    last_success_ = now;
  }
  due_.emplace(now + pause, &user);
}

bool Crowd::request(User& user) {
  const bool writing = std::bernoulli_distribution(options_.write_share)(user.random);
  Pool::Lease lease = lease_for(user, writing);
  try {
    Connection& connection = lease.connection();
    if (options_.session == Session::connection && user.generation != lease.generation()) {
      user.generation = lease.generation();
      user.expectations.start_new_session();
    }
    const std::string comment = table_.begin(connection, user.identity);
    if (writing) {
      write(user, connection, comment);
    } else {
      read(user, connection, comment);
    }
    return true;
  } catch (const DatabaseError& error) {
    if (error.kind == DatabaseError::Kind::disconnected) lease.disconnect();
    const std::lock_guard lock(mutex_);
    report_.count_error(error.what());
    return false;
  }
}

Pool::Lease Crowd::lease_for(User& user, bool writing) {
  if (options_.session == Session::connection) return pool_.take(user.id);
  const bool to_writer = write_pool_.size() > 0 && (writing || Clock::now() < user.sticky_until);
  return (to_writer ? write_pool_ : pool_).take_random(user.random);
}

void Crowd::write(User& user, Connection& connection, const std::string& comment) {
  table_.write(connection, user.id, comment);
  renew_token(user, connection, comment);
  user.expectations.wrote();
  if (options_.session == Session::sticky) user.sticky_until = Clock::now() + options_.sticky_time;
  const std::lock_guard lock(mutex_);
  report_.count_write();
}

void Crowd::read(User& user, Connection& connection, const std::string& comment) {
  const auto sent = Clock::now();
  const std::optional<Sight> sight = table_.read(connection, user.id, comment);
  const auto took = Clock::now() - sent;
  {
    const std::lock_guard lock(mutex_);
    report_.count_verdict(user.id, user.expectations.judge(sight));
  }
  renew_token(user, connection, comment);
  if (sight) user.expectations.saw(*sight);
  const std::lock_guard lock(mutex_);
  report_.count_read(sight);
  if (sight && sent >= warm_at_) report_.count_served(sight->server, took);
}

// A request raises the user's expectations only after this, because without the new token nothing is promised.
void Crowd::renew_token(User& user, Connection& connection, const std::string& comment) const {
  if (options_.session == Session::token) user.identity = table_.take_token(connection, comment);
}

}  // namespace tidemark::verify
