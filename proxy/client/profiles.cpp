#include "proxy/client/profiles.hpp"

#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

constexpr std::size_t max_profiles = 1024;

}  // namespace

SqlError no_source(Worker& worker) {
  return {"TM001", 50001, "tidemark: there is no Source: " + worker.monitor.source_trouble()};
}

class Profiles::Entry final : Borrower, Waiter {
 public:
  Entry(Worker& worker, std::shared_ptr<Account> account) : worker_(worker), account_(std::move(account)) {}

  bool in_use() const { return !waiting_.empty() || answering_; }

  void get(Callback callback) {
    const Time now = net::Clock::now();
    if (profile_ && now - profile_->taken < Pool::source_reuse_time && profile_->taken > worker_.schema_changed()) {
      return callback(&*profile_, {});
    }
    waiting_.push_back(std::move(callback));
    if (waiting_.size() > 1) return;
    asked_ = now;
    look_again();
  }

 private:
  void look_again() override {
    const Time now = net::Clock::now();
    if (const auto source = worker_.cluster().source()) return worker_.pool(*source).borrow({account_}, *this, now);
    // While the Source is down, its last answer lets clients in to read.
    const Time limit =
        asked_ + std::min<Duration>(worker_.config().reads.policy.deadline, worker_.config().limits.login_time / 2);
    if (profile_ || now >= limit) return answer(no_source(worker_));
    worker_.room.enter(*this, limit);
  }

  void on_lent(Pooled& connection) override {
    profile_ = {std::make_shared<const NameValues>(connection.link().reported_parameters()), connection.baseline(),
                connection.opened()};
    connection.release();
    answer({});
  }

  void on_not_lent(const std::optional<SqlError>& why) override {
    if (!why) return look_again();
    // The Source has refused this login, as opposed to being out of reach or full.
    const bool refused =
        !why->sqlstate.starts_with("08") && !why->sqlstate.starts_with("53") && !why->sqlstate.starts_with("57");
    if (refused) profile_.reset();
    answer(*why);
  }

  void on_held_lost(Pooled& /*connection*/, const SqlError& /*why*/) override {}

  void answer(const SqlError& error) {
    answering_ = true;
    for (const Callback& callback : std::exchange(waiting_, {})) callback(profile_ ? &*profile_ : nullptr, error);
    answering_ = false;
  }

  Worker& worker_;
  std::shared_ptr<Account> account_;
  std::optional<Profile> profile_;
  std::vector<Callback> waiting_;
  Time asked_{};
  bool answering_ = false;
};

Profiles::Profiles(Worker& worker) : worker_(worker) {}

Profiles::~Profiles() = default;

void Profiles::get(const std::shared_ptr<Account>& account, Callback callback) {
  if (entries_.size() >= max_profiles)
    std::erase_if(entries_, [](const auto& entry) { return !entry.second->in_use(); });
  std::unique_ptr<Entry>& entry = entries_[account.get()];
  if (!entry) entry = std::make_unique<Entry>(worker_, account);
  entry->get(std::move(callback));
}

}  // namespace tidemark
