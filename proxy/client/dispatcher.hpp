#pragma once

#include <functional>
#include <memory>

#include "proxy/client/frontend.hpp"
#include "proxy/client/planner.hpp"
#include "proxy/client/relay.hpp"
#include "proxy/client/session.hpp"
#include "proxy/probe/waiting_room.hpp"

namespace tidemark {

// Takes one client's requests, one at a time, from its frontend to a server and back. The stages of a request are
// spread by subject over dispatcher.cpp and dispatcher_*.cpp.
class Dispatcher final : private Borrower, private Waiter {
 public:
  enum class Setback : std::uint8_t { refused, dropped, evicted };

  Dispatcher(Worker& worker, Frontend& frontend, std::uint32_t client_id);

  // Ends in welcome() or hang_up().
  void log_in(Identity identity);
  void force_source(bool forced) { forced_ = forced; }
  // Ends in request_finished() or hang_up(), possibly before it returns. The facts must last until then.
  void submit(const Request& request);
  // Stops the request that is under way, if any.
  void cancel(std::function<void()> done);
  // Lets every connection go. Nothing is called after it.
  void close();

  // Whether Request::here may be set for it.
  bool answers_here(const Facts& facts) const;
  // The Source is about to reset the session.
  void resetting();
  // MySQL: the client has changed its wire format.
  void set_capabilities(std::uint32_t capabilities);

  bool busy() const { return stage_ != Stage::idle; }
  // The reply is complete, but other proxies cannot know its mark yet.
  bool withholds_reply() const { return stage_ == Stage::storing || stage_ == Stage::catching_up; }
  const Transaction& transaction() const { return transaction_; }
  const NextTransaction& next_transaction() const { return next_; }
  const SourceState& state() const { return state_; }
  Session& session() { return session_; }
  Pooled* source() { return source_; }
  Pooled* transaction_connection() const {
    return transaction_.place == Transaction::Place::source ? source_ : replica_;
  }
  const std::string& user() const { return account_->identity.user; }

  // For the Relay of the current request.
  bool can_retry() const { return can_retry_; }
  void relay_started(Relay& relay) { relay_ = &relay; }
  Relay* relay() { return relay_; }
  void replied(const Reply& reply);
  // A read that runs early keeps its reply from the client until it is confirmed.
  bool is_unconfirmed() const { return early_ != nullptr; }
  void replied_early(const Reply& reply, std::string bytes);
  void retry(Setback setback);
  void reply_lost(const SqlError& why);

 private:
  enum class Stage : std::uint8_t {
    idle,
    logging_in,
    vouching,
    planning,
    capturing,
    loading,
    taking_token,
    choosing,
    borrowing,
    running,
    confirming,  // it ran early, and has its reply
    storing,
    catching_up,  // the store failed, so the servers must show the mark
    closed,
  };

  struct Route {
    ServerIndex server = 0;
    Role role = Role::source;
    Reason reason = Reason::answered_here;
  };

  struct Early {
    std::uint64_t version = 0;
    Reply reply = {};
    std::string bytes = {};
    Time replied{};
  };

  // dispatcher.cpp
  void look_again() override;
  void wait(Stage stage, Time until, const routing::Demand& demand = {});
  void plan(Time now);
  void count_as_waiting(bool waiting);
  void answer_here(const std::optional<std::string>& token = {});
  void leave_relay(const Reply& reply, Time now);
  void take_reply(const Reply& reply, Time replied);
  void follow_transaction(const Reply& reply);
  void refuse(const SqlError& error);
  void finish();
  Catalog& catalog();
  bool is_postgres() const { return state_.settings()->syntax.dialect == sql::Dialect::postgres; }
  const Facts& facts() const { return *request_.facts; }
  // Preparing is as quick for one statement as for another, and says nothing of running it.
  std::uint64_t workload() const { return request_.prepares || !request_.runs ? 0 : facts().fingerprint; }
  // Wraps a callback so that it is dropped once the request has moved on, or the client is gone.
  template <typename Callback>
  auto for_this_stage(Callback callback) {
    return [this, alive = std::weak_ptr<bool>(alive_), ticket = ++ticket_,
            callback = std::move(callback)](auto&&... arguments) {
      if (!alive.expired() && ticket == ticket_) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  // dispatcher_servers.cpp
  void choose(Time now);
  bool has_room_to_wait() const;
  void wait_for_server(Stage stage, Time until, const routing::Demand& demand);
  void take_source(ServerIndex server, Time now);
  void capture();
  void deliver_to_source(Time now);
  void deliver_to_replica(Pooled& connection);
  void deliver(Pooled& connection);
  void stop_request();
  void release_source();
  void release_replica();
  void lose_source(const SqlError& why);
  void offer_source();
  void on_reclaimed() override;
  void on_lent(Pooled& connection) override;
  void on_not_lent(const std::optional<SqlError>& why) override;
  void on_held_lost(Pooled& connection, const SqlError& why) override;
  void on_notification(std::string_view message) override { frontend_.notified(message); }

  // dispatcher_early.cpp
  bool may_run_early(bool is_short) const;
  void run_early(std::uint64_t version);
  void follow_early(Time now);
  void confirm(Time now);
  routing::Demand early_demand() const { return {.source_after = read_.floor.latest_inexact(), .replicas = {}}; }

  // dispatcher_floors.cpp
  void vouch(Time now);
  void gather_floor(Time now);
  void floor_gathered(Time now);
  void take_token(Time now);
  void tell_of_loss(Time now);
  void leave_mark(const routing::Mark& mark);
  void store(Time now);
  void catch_up(Time now);
  std::uint64_t hash_of(std::string_view name) const;
  // None while it has to wait for a probe.
  std::optional<std::string> token_of(const routing::Floor& floor, Stage stage, Time since, Time now);

  Worker& worker_;
  Frontend& frontend_;
  std::uint32_t client_id_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  std::uint64_t ticket_ = 0;

  std::shared_ptr<Account> account_;
  bool forced_ = false;
  Session session_;
  Transaction transaction_;
  NextTransaction next_;
  SourceState state_;
  // These follow the settings, which name MySQL's current database.
  Loan replica_loan_;
  std::shared_ptr<Catalog> catalog_;

  Pooled* source_ = nullptr;
  Pooled* replica_ = nullptr;  // of a transaction
  Time source_used_{};
  bool wrote_ = false;
  bool knows_source_ = false;  // it has asked its Source connection about itself, as for its process id
  bool moved_ = false;         // it has given a Source connection up, and its settings go to the next
  bool lost_insert_id_ = false;
  bool lost_previous_ = false;  // the connection that ran its last statement has gone to another client
  std::optional<Route> last_route_;

  Stage stage_ = Stage::idle;
  Request request_;
  Plan plan_;
  routing::Read read_;
  Route route_;
  std::unique_ptr<Early> early_;
  routing::RunId run_ = routing::no_run;
  Relay* relay_ = nullptr;
  Time sent_{};
  Time finished_{};
  std::vector<std::string> stored_members_;  // what Redis had for the name
  routing::Floor unstored_;
  std::size_t stores_owed_ = 0;
  std::uint8_t captures_ = 0;
  bool waited_ = false;
  bool ran_early_ = false;
  bool counted_as_waiting_ = false;
  bool can_retry_ = false;
  bool may_share_ = false;
  bool refusing_ = false;
  bool store_failed_ = false;
};

}  // namespace tidemark
