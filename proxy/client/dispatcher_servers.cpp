// Choosing a server for a request, and the connections that a client borrows and holds.

#include "proxy/client/dispatcher.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

using sql::Kind;
using Place = Transaction::Place;
using Target = Plan::Target;

SqlError outcome_unknown(const SqlError& why) {
  return {
      std::string(outcome_unknown_state), 0,
      fmt::format(
          "tidemark: the connection to the Source was lost, and the statement may or may not have taken effect ({})",
          why.message)};
}

SqlError cancelled(bool is_postgres) {
  return is_postgres ? SqlError{"57014", 0, "canceling statement due to user request"}
                     : SqlError{"70100", 1317, "Query execution was interrupted"};
}

}  // namespace

void Dispatcher::choose(Time now) {
  routing::Cluster& cluster = worker_.cluster();
  // A transaction is bound to its connection, whatever the probes say, until another server has become the Source.
  if (transaction_.place == Place::source && read_.floor.empty() && !cluster.source()) {
    return take_source(source_->link().server(), now);
  }
  const bool is_short =
      may_share_ && plan_.target == Target::replica && !facts().large && worker_.short_reads.is_short(workload());
  read_.may_run_early = may_run_early(is_short);
  if (std::exchange(early_, nullptr)) stop_waiting();
  const routing::Choice choice =
      routing::choose(cluster, worker_.config().reads.policy, read_, now, worker_.next_turn());
  if (choice.action == routing::Choice::Action::wait)
    return wait_for_server(Stage::choosing, choice.until, choice.demand);
  if (choice.action == routing::Choice::Action::lost) return tell_of_loss(now);
  if (!read_.floor.empty() && !choice.early) worker_.metrics.read_waited(waited_ ? now - read_.arrived : Duration{});
  if (choice.diverted == Reason::lag && !read_.floor.empty()) worker_.metrics.read_timed_out();
  if (choice.action == routing::Choice::Action::fail) {
    if (!cluster.source()) return refuse(no_source(worker_));
    return refuse({"TM001", 50001, "tidemark: no server showed this session's writes and earlier reads in time"});
  }

  if (read_.habit && !read_.needs_source)
    read_.habit->note(choice.server, choice.diverted.has_value(), read_.rejoins());
  if (choice.diverted == Reason::lag) worker_.metrics.read_redirected();
  plan_.reason = choice.diverted.value_or(plan_.reason);
  if (choice.server == cluster.source()) return take_source(choice.server, now);

  route_ = {choice.server, Role::replica, plan_.reason};
  stage_ = Stage::borrowing;
  replica_loan_.queue_length = is_short ? worker_.short_reads.queue_length(workload()) : 0;
  if (choice.early) run_early(*choice.early);
  worker_.pool(choice.server).borrow(replica_loan_, *this, now);
}

bool Dispatcher::has_room_to_wait() const {
  return worker_.waiting_reads * worker_.config().threads < worker_.config().limits.waiting_reads;
}

void Dispatcher::wait_for_server(Stage stage, Time until, const routing::Demand& demand) {
  if (std::exchange(waited_, true) || has_room_to_wait()) return wait(stage, until, demand);
  refuse({"TM001", 50001, "tidemark: too many statements are waiting for a server; the limit is limits.waiting_reads"});
}

void Dispatcher::take_source(ServerIndex server, Time now) {
  const routing::RunId run = worker_.cluster().run(server);
  if (source_ != nullptr && run != routing::no_run && source_->run() != run) {
    lose_source(connection_error("another server has become the Source"));
    if (stage_ == Stage::closed) return;
  }
  route_ = {server, Role::source, plan_.reason};
  if (source_ != nullptr) {
    source_->unpark();
    return plan_.target == Target::capture_first ? capture() : deliver_to_source(now);
  }
  stage_ = Stage::borrowing;
  worker_.pool(server).borrow({account_, worker_.config().pool.lend_source ? state_.settings() : nullptr}, *this, now);
}

void Dispatcher::on_lent(Pooled& connection) {
  if (connection.role() == Role::replica) return deliver_to_replica(connection);
  source_ = &connection;
  worker_.registry().set_server_thread(client_id_, connection.link().server_thread());
  if (worker_.config().pool.lend_source || moved_) {
    const Settings& found = connection.settings() ? *connection.settings() : *connection.baseline().settings;
    connection.link().take_over(found, state_.settings(), next_.autocommit);
  } else {
    state_.start(connection.baseline());
    frontend_.source_attached(connection);
  }
  take_source(connection.link().server(), net::Clock::now());
}

void Dispatcher::on_not_lent(const std::optional<SqlError>& why) {
  if (why && route_.role == Role::source) return refuse(*why);
  if (why) read_.refused.set(route_.server);
  choose(net::Clock::now());
}

void Dispatcher::capture() {
  ++captures_;
  stage_ = Stage::capturing;
  source_used_ = read_.arrived;
  source_->link().capture(plan_.check_tables, for_this_stage([this](std::optional<Snapshot> snapshot) {
                            if (source_->link().closed()) return;
                            if (snapshot) {
                              state_.captured(std::move(*snapshot), plan_.check_tables);
                              if (std::exchange(transaction_.in_doubt, false) && !source_->link().in_transaction())
                                transaction_.end();
                              frontend_.reconsider();
                            } else {
                              captures_ = UINT8_MAX;
                            }
                            plan(net::Clock::now());
                          }));
  source_->link().stream().flush();
}

void Dispatcher::deliver_to_source(Time now) {
  Link& link = source_->link();
  const bool joins = !request_.aside && !request_.prepares && plan_.target != Target::beside_transaction;
  if (!joins && transaction_.place == Place::deferred) plan_.target = Target::beside_transaction;
  if (joins) {
    if (transaction_.place == Place::deferred) {
      using Start = Link::Start;
      const bool may_set_modes = transaction_.started && (!facts().traits.takes_snapshot || facts().traits.batch);
      link.begin(transaction_.declared, transaction_.failed ? Start::failed
                                        : may_set_modes     ? Start::after_a_read
                                                            : Start::plainly);
      transaction_.place = Place::source;
      transaction_.could_have_moved = true;
    } else if (next_.modes) {
      link.set_next_transaction(*std::exchange(next_.modes, std::nullopt));
      next_.set_on_source = true;
    } else if (!transaction_.open()) {
      transaction_.could_have_moved = true;
    }
    transaction_.could_have_moved = transaction_.could_have_moved && plan_.reason == Reason::offload_off;
    transaction_.floor_met = transaction_.floor_met || plan_.floor != Plan::Floor::none;
  }
  if (!request_.prepares) {
    for (const std::string& name : facts().settings) {
      if (is_custom_setting(name) && !worker_.custom_settings.learn(name)) state_.note({.leaves_state = true}, now);
    }
    // Without Replicas nothing needs the catalog.
    worker_.cluster().size() > 1 || worker_.config().pool.lend_source ? state_.note(facts(), frontend_, catalog(), now)
                                                                      : state_.note_blindly(facts(), now);
    if (facts().names_setting("completion_type") || facts().names_setting("session_track_transaction_info"))
      state_.distrust();
    if (!is_postgres() && facts().sets_uncarried(link.dialect())) state_.note_uncarried();
    lost_previous_ = false;
    wrote_ = wrote_ ||
             (facts().traits.may_commit && facts().reason != Reason::setting && facts().reason != Reason::transaction);
    knows_source_ = knows_source_ || facts().reason == Reason::session_state;
    lost_insert_id_ = lost_insert_id_ && facts().kind != Kind::write;
  }
  source_used_ = now;
  can_retry_ = false;
  deliver(*source_);
}

void Dispatcher::deliver_to_replica(Pooled& connection) {
  can_retry_ = plan_.target != Target::own_replica;
  lost_previous_ = false;
  if (!transaction_.open() && !next_.autocommit && facts().traits.reads_data && !request_.prepares) {
    transaction_.defer(std::exchange(next_.modes, std::nullopt).value_or(sql::TransactionModes{}));
  }
  transaction_.started = transaction_.open();
  if (plan_.target == Target::replica_transaction) {
    replica_ = &connection;
    connection.hold(*this);
    connection.link().begin({.isolation = transaction_.isolation(*state_.settings()), .read_only = true},
                            Link::Start::plainly);
    transaction_.place = Place::replica;
  }
  if (facts().kind != Kind::read && facts().reason == Reason::setting) {
    transaction_.sets_search_path = transaction_.sets_search_path || facts().settings.size() != 1 ||
                                    facts().names_setting("search_path") || facts().names_setting("role") ||
                                    facts().names_setting("session_authorization");
  }
  // SET LOCAL defines a custom setting for good.
  if (facts().kind != Kind::read && facts().names_custom_setting()) connection.doom();
  // A MySQL cursor outlives its transaction.
  if (!is_postgres() && request_.source_only == Reason::cursor) connection.doom();
  deliver(connection);
}

void Dispatcher::deliver(Pooled& connection) {
  stage_ = Stage::running;
  run_ = connection.run();
  sent_ = net::Clock::now();
  frontend_.send(connection);
  net::Stream& stream = connection.link().stream();
  connection.is_shared() ? stream.flush_soon() : stream.flush();
}

void Dispatcher::retry(Setback setback) {
  Pooled& connection = std::exchange(relay_, nullptr)->connection();
  worker_.metrics.read_retried();
  if (replica_ != nullptr) {
    release_replica();
    transaction_.place = Place::deferred;
  }
  // The Source's own error, if it has one, is the one that the client would have got.
  if (setback == Setback::refused) {
    read_.needs_source = true;
    plan_.reason = Reason::replica_refused;
  } else if (setback == Setback::dropped) {
    read_.refused.set(route_.server);
  } else {
    may_share_ = false;
    connection.abandoned();
  }
  // The time that it ran for is not time that it waited.
  const Time now = net::Clock::now();
  read_.arrived += now - sent_;
  choose(now);
}

void Dispatcher::reply_lost(const SqlError& why) {
  relay_ = nullptr;
  const bool may_have_committed = route_.role == Role::source && (facts().traits.may_commit || transaction_.open());
  frontend_.hang_up(may_have_committed ? outcome_unknown(why) : why);
}

void Dispatcher::cancel(std::function<void()> done) {
  const bool waiting = (stage_ >= Stage::vouching && stage_ <= Stage::borrowing) || stage_ == Stage::confirming;
  Pooled* const connection = stage_ == Stage::running ? &relay_->connection() : nullptr;
  // The server's own error for an early read could be dropped with the rest of its reply.
  if (connection != nullptr && !early_ &&
      !(relay_->can_retry() && (connection->is_shared() || connection->link().owed() > 1))) {
    // The cancel may arrive late, so nobody else must be on this connection by then.
    can_retry_ = false;
    connection->doom();
    if (connection->role() == Role::replica) connection->blocked();
    return connection->link().cancel(std::move(done));
  }
  if (waiting || connection != nullptr) {
    stop_request();
    if (replica_ != nullptr && plan_.target == Target::replica_transaction) {
      release_replica();
      transaction_.place = Place::deferred;
    }
    refuse(cancelled(is_postgres()));
  }
  if (done) done();
}

void Dispatcher::stop_request() {
  ++ticket_;
  stop_waiting();
  count_as_waiting(false);
  if (stage_ == Stage::borrowing) worker_.pool(route_.server).withdraw(*this);
  if (relay_ == nullptr) return;
  Relay& relay = *std::exchange(relay_, nullptr);
  relay.detach();
  if (&relay.connection() == source_) source_->doom();
  relay.connection().abandoned();
}

void Dispatcher::release_replica() {
  if (replica_ == nullptr) return;
  Pooled& connection = *std::exchange(replica_, nullptr);
  Link& link = connection.link();
  if (link.owed() > 0) {
    connection.doom();
  } else if (link.in_transaction()) {
    link.prelude("ROLLBACK");
    link.stream().flush_soon();
  }
  connection.release();
}

void Dispatcher::release_source() {
  if (source_ == nullptr) return;
  Pooled& connection = *std::exchange(source_, nullptr);
  worker_.registry().set_server_thread(client_id_, 0);
  frontend_.source_detached();
  const bool young = !connection.settings() && net::Clock::now() - connection.opened() < Pool::source_reuse_time;
  if (!young || state_.tainted() || transaction_.place == Place::source || connection.link().owed() > 0 ||
      connection.link().closed() || !connection.link().reset()) {
    connection.doom();
  }
  if (transaction_.place == Place::source) transaction_.end();
  connection.release();
}

// Between requests. A parked connection stays with this client for a while, or until another needs it, so that what a
// statement leaves for the next, such as its insert id, is usually still there.
void Dispatcher::offer_source() {
  if (source_ == nullptr || stage_ != Stage::idle || source_->is_parked()) return;
  if (!state_.settle(catalog(), net::Clock::now())) return worker_.room.enter(*this, Time::max());
  if (transaction_.place == Place::source || next_.set_on_source || !state_.can_move()) return;
  if (!worker_.config().pool.lend_source) {
    // Once, for a client that has set itself up and then only read.
    const bool only_reads = !wrote_ && !knows_source_ && last_route_ && last_route_->role == Role::replica;
    if (!only_reads || moved_ || !state_.fresh()) return;
  }
  const Settings& settings = *state_.settings();
  const Settings& baseline = *source_->baseline().settings;
  const bool fits_another = settings.database == baseline.database && settings.idle_limit == baseline.idle_limit;
  // A session that is not fresh is asked about only when its connection is wanted.
  if (!state_.fresh() || (fits_another && !frontend_.needs_source_connection())) source_->park();
}

void Dispatcher::on_reclaimed() {
  Link& link = source_->link();
  if (!worker_.config().pool.lend_source) {
    moved_ = true;
    source_->doom();
    return release_source();
  }
  if (!state_.fresh()) {
    link.capture({}, for_this_stage([this](std::optional<Snapshot> snapshot) {
                   if (!snapshot) return;
                   state_.captured(std::move(*snapshot), {});
                   offer_source();
                 }));
  } else {
    frontend_.vacate(link, wrote_);
    lost_insert_id_ = lost_insert_id_ || std::exchange(wrote_, false);
    source_->leave_with(state_.settings());
    worker_.registry().set_server_thread(client_id_, 0);
    frontend_.source_detached();
    std::exchange(source_, nullptr)->hand_on();
  }
  lost_previous_ = !last_route_ || last_route_->role == Role::source;
  link.stream().flush_soon();
}

void Dispatcher::lose_source(const SqlError& why) {
  if (stage_ == Stage::closed) return;
  if (state_.has_state() || transaction_.place == Place::source || next_.set_on_source || stage_ == Stage::capturing) {
    return frontend_.hang_up(why);
  }
  lost_insert_id_ = wrote_;
  moved_ = true;
  source_->doom();
  release_source();
}

void Dispatcher::on_held_lost(Pooled& connection, const SqlError& why) {
  if (&connection == source_) return lose_source(why);
  if (&connection == replica_) frontend_.hang_up(why);
}

}  // namespace tidemark
