#include "proxy/server/pool.hpp"

#include <algorithm>

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

using std::chrono::milliseconds;

constexpr Duration queue_limit = milliseconds(1000);    // for a Replica connection; then the read goes elsewhere
constexpr Duration turn_limit = milliseconds(50);       // before another account's idle connection makes room
constexpr Duration rest_time = milliseconds(1000);      // between logins that a Replica refuses
constexpr Duration sharing_patience = milliseconds(4);  // the longest that a read waits behind others
constexpr std::size_t max_sharers = 16;
// One connection keeps only one of the server's cores busy.
constexpr std::size_t max_sharers_of_only_connection = 4;
constexpr int max_queue_misses = 16;
constexpr std::ptrdiff_t recent_connections = 8;
// Under pool.mode: session, for the Source connections of clients that have only read.
constexpr Duration parking_time = milliseconds(1000);
constexpr std::ptrdiff_t max_parked = 16;

}  // namespace

Pool::Pool(Worker& worker, ServerIndex server)
    : worker_(worker), server_(server), timer_(worker.loop, [this] { tend(); }) {}

Role Pool::role() const { return worker_.cluster().source() == server_ ? Role::source : Role::replica; }

void Pool::borrow(const Loan& loan, Borrower& borrower, Time now) {
  if (Pooled* const connection = queue_.empty() || loan.short_read() ? find(loan, borrower, now) : nullptr)
    return lend(*connection, loan, borrower, now);
  borrower.loan_ = loan;
  borrower.asked_ = now;
  borrower.pool_ = this;
  ++loan.account->shelf(server_).waiting;
  queue_.push_back(borrower);
  timer_.set_by(now + turn_limit);
  serve_queue(now);
  if (borrower.is_linked() && borrower.pool_ == this) open_for(borrower, now);
}

void Pool::withdraw(Borrower& borrower) {
  if (!borrower.is_linked()) return;
  borrower.unlink();
  --borrower.loan_.account->shelf(server_).waiting;
}

Pooled* Pool::find(const Loan& loan, const Borrower& borrower, Time now) {
  Account::Shelf& shelf = loan.account->shelf(server_);
  if (loan.short_read()) {
    if (Pooled* const connection = find_shared(shelf, loan, now)) return connection;
  } else {
    // The one that it used last has its prepared statements.
    const auto end = shelf.idle.rbegin() + std::min(std::ssize(shelf.idle), recent_connections);
    const auto own = std::find_if(shelf.idle.rbegin(), end, [&](const Pooled* connection) {
      return connection->last_borrower_ == &borrower && connection->settings_ == loan.settings;
    });
    if (own != end) return unshelve(shelf, own);
  }
  auto best = shelf.idle.rend();
  for (auto candidate = shelf.idle.rbegin(); candidate != shelf.idle.rend(); ++candidate) {
    const Pooled& connection = **candidate;
    if (connection.role_ == Role::source) {
      const bool as_new = !connection.settings_ && now - connection.opened_ < source_reuse_time &&
                          connection.opened_ > worker_.schema_changed();
      if (loan.settings ? (connection.custom_defined_ & ~loan.settings->custom_defined).any() : !as_new) continue;
    } else if (connection.settings_ != loan.settings) {
      if (best == shelf.idle.rend() && (connection.custom_defined_ & ~loan.settings->custom_defined).none()) {
        best = candidate;
      }
      continue;
    }
    best = candidate;
    break;
  }
  return best == shelf.idle.rend() ? nullptr : unshelve(shelf, best);
}

Pooled* Pool::find_shared(const Account::Shelf& shelf, const Loan& loan, Time now) const {
  // Filling the first lets the later ones run empty.
  const bool whole_one_wanted = !queue_.empty() && !queue_.front().loan_.short_read() && is_full(shelf, now);
  Pooled* shortest = nullptr;
  for (Pooled* const connection : shelf.sharing) {
    if (connection->settings_ != loan.settings || connection->link_->owed() >= max_sharers) continue;
    if (whole_one_wanted) return connection;
    if (shortest == nullptr || connection->link_->owed() < shortest->link_->owed()) shortest = connection;
  }
  if (shortest == nullptr) return nullptr;
  const bool could_spread =
      shelf.sharing.size() == 1 && !shelf.idle.empty() && shelf.idle.back()->settings_ == loan.settings;
  const std::size_t most =
      could_spread ? std::min(loan.queue_length, max_sharers_of_only_connection) : loan.queue_length;
  return shortest->link_->owed() < most || is_full(shelf, now) ? shortest : nullptr;
}

// Whether no other connection can be had, not even by closing another account's.
bool Pool::is_full(const Account::Shelf& shelf, Time now) const {
  if (now < shelf.rest_until) return shelf.idle.empty();
  return counted_ >= limit() && std::ranges::none_of(all_, [](const auto& connection) { return connection->shelved_; });
}

Pooled* Pool::unshelve(Account::Shelf& shelf, const std::vector<Pooled*>::reverse_iterator& place) {
  Pooled* const connection = *place;
  shelf.idle.erase(std::next(place).base());
  connection->shelved_ = false;
  return connection;
}

void Pool::lend(Pooled& connection, const Loan& loan, Borrower& borrower, Time now) {
  if (connection.role_ == Role::source) {
    connection.takes_turns_ = loan.settings != nullptr;
    connection.hold(borrower);
  } else {
    connection.apply(loan.settings);
    connection.last_borrower_ = &borrower;
    if (connection.shared_) {
      timer_.set_by(connection.since_ + sharing_patience);
    } else if (loan.short_read()) {
      connection.shared_ = true;
      connection.since_ = now;
      connection.shelf().sharing.push_back(&connection);
    }
  }
  borrower.on_lent(connection);
}

void Pool::serve_queue(Time now) {
  if (queue_.empty() || std::exchange(serving_queue_, true)) return;
  // From the front each time: a borrower that is served or refused can change the queue.
  for (int misses = 0; misses < max_queue_misses;) {
    auto next = queue_.begin();
    for (int skipped = 0; skipped < misses && next != queue_.end(); ++skipped) ++next;
    if (next == queue_.end()) break;
    Borrower& borrower = *next;
    const bool starved = misses == 0 && now - borrower.asked_ >= turn_limit;
    Pooled* connection = find(borrower.loan_, borrower, now);
    if (connection == nullptr && borrower.loan_.settings && counted_ >= limit() && reclaim(*borrower.loan_.account)) {
      connection = find(borrower.loan_, borrower, now);
    }
    if (connection != nullptr) {
      withdraw(borrower);
      const Loan loan = std::move(borrower.loan_);
      lend(*connection, loan, borrower, now);
      continue;
    }
    if (starved || counted_ < limit()) open_for(borrower, now);
    ++misses;
  }
  serving_queue_ = false;
}

void Pool::open_for(Borrower& borrower, Time now) {
  const std::shared_ptr<Account> account = borrower.loan_.account;
  Account::Shelf& shelf = account->shelf(server_);
  if (shelf.opening >= shelf.waiting) return;
  if (role() == Role::replica) {
    if (now < shelf.rest_until) {
      if (shelf.open == 0) refuse(borrower, connection_error(worker_.server_name(server_) + " refuses logins"));
      return;
    }
  }
  if (borrower.loan_.settings && counted_ >= limit() && !close_one_idle()) return;
  Pooled& connection =
      *all_.emplace_back(std::make_shared<Pooled>(*this, account, role(), worker_.cluster().run(server_)));
  connection.place_ = std::prev(all_.end());
  ++shelf.opening;
  connection.takes_turns_ = connection.role_ == Role::source && borrower.loan_.settings;
  set_counted(connection, true);
  connection.link_->connect();
}

unsigned Pool::limit() const {
  return role() == Role::source ? worker_.config().pool.source_connections : worker_.config().pool.replica_connections;
}

// Puts a parked connection on its shelf: one of the wanted account's, if there is one near the front.
bool Pool::reclaim(const Account& wanted) {
  if (parked_.empty()) return false;
  auto chosen = parked_.begin();
  int looked = 0;
  while (chosen != parked_.end() && chosen->account_.get() != &wanted && ++looked < max_queue_misses) ++chosen;
  (chosen != parked_.end() && chosen->account_.get() == &wanted ? *chosen : parked_.front()).reclaim();
  return true;
}

bool Pool::close_one_idle() {
  for (const auto& connection : all_) {
    const std::vector<Pooled*>& idle = connection->shelf().idle;
    if (idle.empty() || !idle.front()->counted_) continue;
    remove(*idle.front());
    return true;
  }
  return false;
}

void Pool::refuse(Borrower& borrower, const std::optional<SqlError>& why) {
  withdraw(borrower);
  borrower.loan_ = {};
  borrower.on_not_lent(why);
}

void Pool::became_ready(Pooled& connection) {
  --connection.shelf().opening;
  ++connection.shelf().open;
  connection.ready_ = true;
  // However long the login took, it is the freshest that there can be.
  connection.opened_ = net::Clock::now();
  shelve(connection);
}

void Pool::could_not_open(Pooled& connection, const SqlError& why) {
  const Time now = net::Clock::now();
  Account::Shelf& shelf = connection.shelf();
  remove(connection);
  if (connection.role_ == Role::replica) {
    log::warning("no connection to {} for user {}: {}", worker_.server_name(server_),
                 connection.account_->identity.user, why.message);
    shelf.rest_until = now + rest_time;
    if (shelf.open > 0) return;
  }
  const auto first = std::ranges::find_if(
      queue_, [&](const Borrower& waiting) { return waiting.loan_.account == connection.account_; });
  if (first != queue_.end()) refuse(*first, why);
  serve_queue(now);
}

void Pool::shelve(Pooled& connection) {
  if (connection.gone_ || connection.shelved_) return;
  const Time now = net::Clock::now();
  connection.stop_sharing();
  connection.shared_ = false;
  const bool over_limit = !connection.counted_ && connection.role_ == Role::replica && counted_ >= limit();
  // Whatever left a transaction open, no other client may read in it.
  if (connection.doomed_ || over_limit || connection.link_->in_transaction()) {
    remove(connection);
  } else {
    set_counted(connection, true);
    connection.since_ = now;
    connection.shelved_ = true;
    connection.shelf().idle.push_back(&connection);
    timer_.set_by(connection.idle_until());
  }
  serve_queue(now);
}

void Pool::set_counted(Pooled& connection, bool counted) {
  if (connection.role_ == Role::source) counted = connection.takes_turns_ && !connection.gone_;
  if (std::exchange(connection.counted_, counted) == counted) return;
  counted ? ++counted_ : --counted_;
  if (!counted && !queue_.empty()) timer_.set_by(net::Clock::now());
}

void Pool::remove(Pooled& connection) {
  if (std::exchange(connection.gone_, true)) return;
  Account::Shelf& shelf = connection.shelf();
  --(connection.ready_ ? shelf.open : shelf.opening);
  std::erase(shelf.idle, &connection);
  connection.stop_sharing();
  connection.unpark();
  set_counted(connection, false);
  connection.link_->close();
  worker_.retire(std::move(*connection.place_));
  all_.erase(connection.place_);
}

void Pool::server_changed() {
  const std::vector connections(all_.begin(), all_.end());
  // All of them first: a read that is evicted asks for another at once.
  for (const std::shared_ptr<Pooled>& connection : connections) {
    connection->doom();
    if (connection->shelved_) remove(*connection);
  }
  for (const std::shared_ptr<Pooled>& connection : connections) {
    if (connection->role_ == Role::replica) connection->link_->evict(false);
    if (connection->holder_ == nullptr && !connection->link_->has_client()) remove(*connection);
  }
  decltype(queue_) waiting;
  waiting.swap(queue_);
  while (!waiting.empty()) refuse(waiting.front(), std::nullopt);
}

void Pool::server_unreachable(const SqlError& why) {
  for (const std::shared_ptr<Pooled>& connection : std::vector(all_.begin(), all_.end())) {
    if (connection->role_ == Role::replica) connection->link_->fail(why);
  }
}

void Pool::source_is(routing::RunId run) {
  for (const std::shared_ptr<Pooled>& connection : std::vector(all_.begin(), all_.end())) {
    if (connection->role_ != Role::source || connection->run_ == run) continue;
    connection->link_->fail(connection_error("another server has become the Source"));
  }
}

Pool::Usage Pool::usage() const {
  Usage usage;
  for (const auto& connection : all_) {
    ++(connection->holder_ != nullptr                         ? usage.held
       : connection->ready_ && connection->link_->owed() == 0 ? usage.idle
                                                              : usage.busy);
  }
  usage.waiting = static_cast<unsigned>(std::distance(queue_.begin(), queue_.end()));
  return usage;
}

void Pool::close_all() {
  while (!all_.empty()) remove(*all_.front());
}

void Pool::tend() {
  const Time now = net::Clock::now();
  const routing::Policy& policy = worker_.config().reads.policy;
  const Duration patience = role() == Role::replica ? std::max(queue_limit, policy.wait) : policy.deadline;
  while (!queue_.empty() && now - queue_.front().asked_ >= patience) {
    refuse(queue_.front(), connection_error("no connection to " + worker_.server_name(server_) + " came free in time"));
  }
  serve_queue(now);
  if (!queue_.empty()) timer_.set_by(now + turn_limit);
  if (!worker_.config().pool.lend_source) {
    for (auto parked = std::distance(parked_.begin(), parked_.end()); !parked_.empty(); --parked) {
      const Time limit = parked_.front().since_ + parking_time;
      if (now < limit && parked <= max_parked) {
        timer_.set_by(limit);
        break;
      }
      parked_.front().reclaim();
    }
  }

  std::vector<std::shared_ptr<Pooled>> unheld;
  std::ranges::copy_if(all_, std::back_inserter(unheld), [](const auto& c) { return c->holder_ == nullptr; });
  for (const auto& connection : unheld) {
    if (const std::optional<Time> next = tend(*connection, now)) timer_.set_by(*next);
  }
}

// Returns when it next needs looking at.
std::optional<Time> Pool::tend(Pooled& connection, Time now) {
  if (connection.gone_ || connection.holder_ != nullptr) return std::nullopt;
  if (!connection.ready_) {
    const Time limit = connection.opened_ + worker_.config().limits.login_time;
    if (now < limit) return limit;
    connection.link_->fail(connection_error("the login to " + worker_.server_name(server_) + " took too long"));
  } else if (connection.shared_) {
    const Time limit = std::max(connection.since_, connection.link_->head_since()) + sharing_patience;
    if (now < limit) return limit;
    connection.stop_sharing();
    connection.shared_ = false;
    connection.link_->evict(true);
    connection.abandoned();
  } else if (connection.link_->owed() == 0) {
    const Time limit = connection.idle_until();
    if (now < limit) return limit;
    remove(connection);
  }
  return std::nullopt;
}

}  // namespace tidemark
