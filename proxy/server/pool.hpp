#pragma once

#include <boost/intrusive/list.hpp>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "proxy/server/link.hpp"

namespace tidemark {

class Pool;
class Pooled;

// One identity's place in each server's pool.
struct Account {
  struct Shelf {
    std::vector<Pooled*> idle;     // the most recently used last
    std::vector<Pooled*> sharing;  // running short reads, and open to more
    unsigned open = 0;
    unsigned opening = 0;
    unsigned waiting = 0;
    Time rest_until{};  // after a Replica refused a login
  };

  Identity identity;

  Shelf& shelf(ServerIndex server) {
    while (shelves.size() <= server) shelves.push_back(std::make_unique<Shelf>());
    return *shelves[server];
  }

  std::vector<std::unique_ptr<Shelf>> shelves = {};
};

struct Loan {
  std::shared_ptr<Account> account;
  // For a Replica, and for a Source connection that clients take turns on.
  std::shared_ptr<const Settings> settings = {};
  std::size_t queue_length = 0;  // of the short reads that may share the connection, itself among them

  bool short_read() const { return queue_length > 1; }
};

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

class Borrower : public boost::intrusive::list_base_hook<boost::intrusive::tag<Borrower>, AutoUnlink> {
 public:
  // A Replica connection goes back by itself once it owes nothing, unless it is held. A Source connection is held.
  virtual void on_lent(Pooled& connection) = 0;
  // Without an error if the pool is full, or the server is no longer what it was.
  virtual void on_not_lent(const std::optional<SqlError>& why) = 0;

  // For a connection that it holds.
  virtual void on_held_lost(Pooled& connection, const SqlError& why) = 0;
  virtual void on_notification(std::string_view /*message*/) {}
  // A connection that it has parked goes to another client. It must release() it.
  virtual void on_reclaimed() {}

 protected:
  ~Borrower() = default;

 private:
  friend class Pool;
  Loan loan_;
  Time asked_{};
  const Pool* pool_ = nullptr;
};

// A server connection, and its standing in the pool.
class Pooled final : private Link::Observer, public boost::intrusive::list_base_hook<AutoUnlink> {
 public:
  Pooled(Pool& pool, std::shared_ptr<Account> account, Role role, routing::RunId run);

  Link& link() { return *link_; }
  Role role() const { return role_; }
  routing::RunId run() const { return run_; }
  Time opened() const { return opened_; }
  const Snapshot& baseline() const { return baseline_; }  // a Source connection's session, as it logged in
  bool is_shared() const { return shared_; }

  // Puts a client's settings in place on a Replica connection.
  void apply(const std::shared_ptr<const Settings>& settings);
  // Keeps it for one client, outside the pool's count, until release().
  void hold(Borrower& holder);
  void release();
  // As release(), where what it still owes is only tidying up that the next client can queue behind.
  void hand_on();
  // Its holder can do without it from now on, or cannot any more.
  void park();
  void unpark();
  bool is_parked() const { return is_linked(); }
  // The settings of the Source connection's last client.
  const std::shared_ptr<const Settings>& settings() const { return settings_; }
  void leave_with(std::shared_ptr<const Settings> settings);
  // It is closed as soon as no client waits for it, and whatever it still runs is cancelled.
  void doom();
  // A client has stopped waiting for its reply.
  void abandoned();
  // Its client does not read, or cancels, so nobody else may wait behind it.
  void blocked();

 private:
  friend class Pool;

  void on_logged_in() override;
  void on_lost(const SqlError& why) override;
  void on_idle() override;
  void on_notification(std::string_view message) override;
  void stop_sharing();
  void reclaim();
  Time idle_until() const;
  Account::Shelf& shelf();

  Pool& pool_;
  std::shared_ptr<Account> account_;
  Role role_;
  routing::RunId run_;
  Time opened_;
  Link::Pointer link_;
  Snapshot baseline_;
  std::shared_ptr<const Settings> settings_;
  CustomSettings::Set custom_defined_;
  Borrower* holder_ = nullptr;
  const Borrower* last_borrower_ = nullptr;  // only compared
  std::list<std::shared_ptr<Pooled>>::iterator place_;
  Time since_{};  // when it went idle, or took the first of the reads that it shares
  bool ready_ = false;
  bool counted_ = false;
  bool takes_turns_ = false;  // a Source connection under pool.mode: transaction
  bool shared_ = false;
  bool shelved_ = false;
  bool doomed_ = false;
  bool gone_ = false;
};

// One thread's connections to one server.
class Pool {
 public:
  // A Source connection is lent only this young, so that a client starts with the server's current defaults, and an
  // idle one never stands in the way of DROP DATABASE.
  static constexpr Duration source_reuse_time = std::chrono::seconds(2);

  Pool(Worker& worker, ServerIndex server);

  // The borrower may be called before this returns.
  void borrow(const Loan& loan, Borrower& borrower, Time now);
  void withdraw(Borrower& borrower);
  // The server went down, restarted or changed its role.
  void server_changed();
  // Ends even the reads and transactions on a Replica that cannot move elsewhere.
  void server_unreachable(const SqlError& why);
  // Ends every Source connection to any other run, whatever it is in the middle of.
  void source_is(routing::RunId run);
  void close_all();

  struct Usage {
    unsigned idle = 0;
    unsigned busy = 0;
    unsigned held = 0;
    unsigned waiting = 0;
  };
  Usage usage() const;

 private:
  friend class Pooled;

  Pooled* find(const Loan& loan, const Borrower& borrower, Time now);
  Pooled* find_shared(const Account::Shelf& shelf, const Loan& loan, Time now) const;
  bool is_full(const Account::Shelf& shelf, Time now) const;
  static Pooled* unshelve(Account::Shelf& shelf, const std::vector<Pooled*>::reverse_iterator& place);
  void lend(Pooled& connection, const Loan& loan, Borrower& borrower, Time now);
  void serve_queue(Time now);
  void open_for(Borrower& borrower, Time now);
  bool close_one_idle();
  bool reclaim(const Account& wanted);
  unsigned limit() const;
  void refuse(Borrower& borrower, const std::optional<SqlError>& why);
  void became_ready(Pooled& connection);
  void could_not_open(Pooled& connection, const SqlError& why);
  void shelve(Pooled& connection);
  void set_counted(Pooled& connection, bool counted);
  void remove(Pooled& connection);
  void tend();
  std::optional<Time> tend(Pooled& connection, Time now);
  Role role() const;

  Worker& worker_;
  ServerIndex server_;
  std::list<std::shared_ptr<Pooled>> all_;
  boost::intrusive::list<Borrower, boost::intrusive::base_hook<Borrower::list_base_hook>,
                         boost::intrusive::constant_time_size<false>>
      queue_;
  unsigned counted_ = 0;
  boost::intrusive::list<Pooled, boost::intrusive::constant_time_size<false>> parked_;  // the longest first
  bool serving_queue_ = false;
  net::Timer timer_;
};

}  // namespace tidemark
