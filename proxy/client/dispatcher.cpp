// A request's way from the client to its plan, and from its reply back.
#include "proxy/client/dispatcher.hpp"

#include <algorithm>

#include "protocol/sql/classifier.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

using sql::Kind;
using Place = Transaction::Place;
using Target = Plan::Target;

constexpr Duration catalog_patience = std::chrono::seconds(2);
constexpr Duration default_keep_alive = std::chrono::seconds(60);
constexpr std::uint8_t max_captures = 4;

SqlError needs_source(Reason reason) {
  return {"TM004", 50004,
          fmt::format("tidemark: the statement needs the Source ({}), and its read-only transaction is on a Replica",
                      describe(reason).meaning)};
}

}  // namespace

Dispatcher::Dispatcher(Worker& worker, Frontend& frontend, std::uint32_t client_id)
    : worker_(worker), frontend_(frontend), client_id_(client_id) {}

void Dispatcher::log_in(Identity identity) {
  release_replica();
  release_source();
  account_ = worker_.account(std::move(identity));

  stage_ = Stage::logging_in;
  worker_.profiles.get(account_, for_this_stage([this](const Profile* profile, const SqlError& error) {
                         if (profile == nullptr) return frontend_.hang_up(error);
                         resetting();
                         state_.start(profile->snapshot);
                         next_.autocommit = profile->snapshot.autocommit;
                         replica_loan_ = {};
                         moved_ = knows_source_ = false;
                         stage_ = Stage::idle;
                         frontend_.welcome(*profile);
                       }));
}

void Dispatcher::resetting() {
  release_replica();
  if (transaction_.place != Place::source) transaction_.end();
  next_ = {.autocommit = next_.autocommit, .modes = {}};
  session_.clear_settings();
  state_.reset();
  lost_insert_id_ = wrote_ = false;
}

void Dispatcher::set_capabilities(std::uint32_t capabilities) {
  Identity identity = account_->identity;
  identity.capabilities = capabilities;
  account_ = worker_.account(std::move(identity));
  replica_loan_ = {};
}

Catalog& Dispatcher::catalog() {
  if (replica_loan_.settings != state_.settings()) {
    replica_loan_.settings = state_.settings();
    const std::string& database = is_postgres() ? account_->identity.database : state_.settings()->database;
    if (!replica_loan_.account || replica_loan_.account->identity.database != database) {
      replica_loan_.account =
          worker_.account({.user = user(), .database = database, .capabilities = account_->identity.capabilities});
      catalog_ = worker_.catalog(user(), database);
    }
  }
  return *catalog_;
}

bool Dispatcher::answers_here(const Facts& facts) const {
  return facts.kind == Kind::control || (!forced_ && Planner::can_defer(facts, transaction_, next_, state_));
}

void Dispatcher::submit(const Request& request) {
  const Time now = net::Clock::now();
  request_ = request;
  plan_.target = Target::source;
  read_.arrived = now;
  read_.refused.reset();
  captures_ = 0;
  waited_ = ran_early_ = refusing_ = false;
  may_share_ = true;
  stage_ = Stage::vouching;
  ++ticket_;
  stop_waiting();
  if (source_ != nullptr && worker_.config().pool.lend_source) source_->unpark();

  if ((lost_insert_id_ && facts().traits.uses_insert_id) ||
      (lost_previous_ && facts().traits.uses_previous_statement)) {
    return refuse({"55000", 1105,
                   "tidemark: the Source connection that ran the earlier statement is no longer this client's; ask "
                   "within its transaction"});
  }
  if (request.refusal != nullptr) return refuse(*request.refusal);
  if (!request.prepares) {
    if (const auto error = session_.begin(facts(), state_.settings()->syntax.dialect, now)) return refuse(*error);
  }
  vouch(now);
}

void Dispatcher::wait(Stage stage, Time until, const routing::Demand& demand) {
  stage_ = stage;
  count_as_waiting(true);
  worker_.room.enter(*this, until, demand);
}

void Dispatcher::count_as_waiting(bool waiting) {
  if (std::exchange(counted_as_waiting_, waiting) != waiting)
    waiting ? ++worker_.waiting_reads : --worker_.waiting_reads;
}

void Dispatcher::look_again() {
  const Time now = net::Clock::now();
  count_as_waiting(false);
  switch (stage_) {
    case Stage::idle:
      return offer_source();
    case Stage::vouching:
      return vouch(now);
    case Stage::planning:
      return plan(now);
    case Stage::taking_token:
      return take_token(now);
    case Stage::choosing:
      return choose(now);
    case Stage::borrowing:
    case Stage::running:
      return follow_early(now);
    case Stage::confirming:
      return confirm(now);
    case Stage::storing:
      return store(now);
    case Stage::catching_up:
      return catch_up(now);
    default:
      return;
  }
}

void Dispatcher::plan(Time now) {
  const Time patience = read_.arrived + std::min(catalog_patience, worker_.config().reads.policy.deadline / 2);
  plan_ = Planner{.config = worker_.config().reads,
                  .request = request_,
                  .texts = frontend_,
                  .transaction = transaction_,
                  .next = next_,
                  .state = state_,
                  .catalog = catalog(),
                  .custom_settings = worker_.custom_settings,
                  .mode = forced_ ? ReadMode::source : session_.read_mode(),
                  .splits = worker_.cluster().splits(),
                  .may_inquire = captures_ < max_captures && now < patience,
                  .now = now}
              .plan();
  switch (plan_.target) {
    case Target::catalog_first:
      return wait(Stage::planning, patience);
    case Target::own_replica:
      route_ = {replica_->link().server(), Role::replica, plan_.reason};
      read_.floor.clear();
      if (!is_postgres()) replica_->apply(state_.settings());
      // A custom setting has come to light that the transaction began without.
      if (replica_->settings() != state_.settings() && facts().kind == Kind::read)
        return refuse(needs_source(Reason::session_state));
      return deliver_to_replica(*replica_);
    case Target::refuse_write:
      return refuse({"25006", 1792,
                     fmt::format("Cannot execute statement in a READ ONLY transaction{}",
                                 state_.settings()->syntax.dialect == sql::Dialect::mysql ? "." : "")});
    case Target::refuse_needs_source:
      return refuse(needs_source(plan_.reason));
    default:
      return gather_floor(now);
  }
}

void Dispatcher::answer_here(const std::optional<std::string>& token) {
  std::vector<std::optional<std::string>> values;
  for (const Control& control : facts().controls) {
    if (control.action != sql::Control::Action::show && !control.returns_value) continue;
    if (control.returns_value) {
      values.emplace_back(control.value);
    } else if (control.setting == sql::Control::Setting::token) {
      values.push_back(token);
    } else if (control.setting != sql::Control::Setting::route) {
      values.emplace_back(session_.value(control.setting));
    } else if (last_route_) {
      values.emplace_back(fmt::format("{} {} {}", last_route_->role == Role::source ? "source" : "replica",
                                      worker_.server_name(last_route_->server), describe(last_route_->reason).name));
    } else {
      values.emplace_back("none");
    }
  }
  const bool failed = transaction_.failed || (replica_ != nullptr && replica_->link().transaction_failed());
  if (facts().kind == Kind::begin) {
    // MySQL hands a transaction's modes on to the one that replaces it, and MariaDB does not.
    const bool inherits = state_.settings()->syntax.dialect == sql::Dialect::mysql;
    sql::TransactionModes modes =
        std::exchange(next_.modes, std::nullopt).value_or(inherits ? transaction_.declared : sql::TransactionModes{});
    overlay(modes, facts().modes);
    release_replica();
    transaction_.defer(modes);
  } else if (facts().kind == Kind::commit || facts().kind == Kind::rollback) {
    release_replica();
    sql::TransactionModes modes = transaction_.declared;
    modes.chained = true;
    facts().modes.chained ? transaction_.defer(modes) : transaction_.end();
    next_.modes.reset();
  } else if (facts().kind == Kind::set_transaction) {
    if (!is_postgres() && !next_.modes) next_.modes.emplace();
    overlay(is_postgres() ? transaction_.declared : *next_.modes, facts().modes);
  }
  worker_.metrics.answered_here();
  frontend_.answer(values, failed);
  finish();
}

void Dispatcher::replied(const Reply& reply) {
  const Time now = net::Clock::now();
  leave_relay(reply, now);
  take_reply(reply, now);
}

void Dispatcher::leave_relay(const Reply& reply, Time now) {
  const Link& link = std::exchange(relay_, nullptr)->connection().link();
  if (route_.role != Role::replica || refusing_) return;
  const Time started = std::max(sent_, link.head_since());
  // Time behind other reads, or since their replies, can also be time on the wire.
  const Duration at_server = worker_.queueing.less_distance(route_.server, now - sent_);
  if (replica_loan_.short_read()) worker_.queueing.note_read(std::min(started - sent_, at_server), now);
  worker_.short_reads.note(workload(), reply.streamed ? Duration::max() : now - started,
                           std::min(now - started, at_server));
}

void Dispatcher::take_reply(const Reply& reply, Time replied) {
  const sql::Traits& traits = facts().traits;
  const bool was_open = transaction_.place == Place::source;
  finished_ = replied;
  if (!refusing_) {
    worker_.metrics.statement(route_.server, route_.role, route_.reason, replied - sent_);
    if (route_.role == Role::source && (facts().kind == Kind::read || facts().kind == Kind::source_read) &&
        !request_.prepares) {
      worker_.staying.note(facts().fingerprint, route_.reason, [&] {
        std::string shown;
        frontend_.any_text([&](std::string_view text) {
          return !(shown = sql::without_literals(text, state_.settings()->syntax)).empty();
        });
        return shown;
      });
    }
    last_route_ = route_;
  }
  follow_transaction(reply);
  if (refusing_ || request_.prepares) return finish();

  routing::Mark mark{run_, replied, {}};
  if (route_.role == Role::replica) {
    if (!traits.reads_data && plan_.floor == Plan::Floor::none) return finish();
    return leave_mark(mark);
  }
  if (traits.may_commit && transaction_.place != Place::source) worker_.last_write = replied;
  // Only these statements' GTIDs cover all that they saw and committed.
  const bool plain_write =
      (facts().kind == Kind::write || facts().kind == Kind::commit) && !reply.failed && !reply.returned_rows;
  const bool still_open = transaction_.place == Place::source;
  const bool uncommitted = plain_write && still_open && facts().kind == Kind::write;
  const bool touched_nothing =
      !traits.reads_data && !traits.may_commit && plan_.floor == Plan::Floor::none && (still_open || !was_open);
  if (plain_write) mark.position = reply.gtid.without_gaps();
  if (!mark.exact() && (uncommitted || touched_nothing)) return finish();
  leave_mark(mark);
}

void Dispatcher::follow_transaction(const Reply& reply) {
  const sql::Traits& traits = facts().traits;
  if (route_.role == Role::replica) {
    if (transaction_.place == Place::deferred) transaction_.failed = reply.failed && is_postgres();
    if (replica_ != nullptr && !reply.in_transaction.value_or(true)) {
      release_replica();
      transaction_.end();
    }
    return;
  }

  if (reply.changed_settings) state_.note({.changes_settings = true}, finished_);
  const bool commits_implicitly = !next_.autocommit && reply.autocommit == true;
  next_.autocommit = reply.autocommit.value_or(next_.autocommit);
  if (plan_.target == Target::beside_transaction) {
    if (commits_implicitly) {
      release_replica();
      transaction_.end();
    }
    return;
  }

  if (!is_postgres()) {
    // A batch that fails can have got as far as its LOCK TABLES, and no further.
    const bool locks =
        reply.failed ? traits.batch && (traits.locks_tables || traits.unlocks_tables) : traits.locks_tables;
    if (locks || (!reply.failed && (traits.unlocks_tables || facts().kind == Kind::begin)))
      state_.set_tables_locked(locks);
  }
  const bool may_have_ended = traits.controls_transaction || traits.runs_unknown_code || traits.changes_schema;
  const bool may_be_open =
      transaction_.open() || !next_.autocommit || traits.controls_transaction || traits.runs_unknown_code;
  const bool open = reply.in_transaction.value_or(may_be_open);
  transaction_.changed_schema = transaction_.changed_schema || traits.changes_schema;
  if (traits.changes_schema || (transaction_.changed_schema && (!open || may_have_ended)))
    worker_.note_schema_change(finished_);
  if (open || (!reply.failed && (traits.reads_data || facts().kind == Kind::write)) || facts().kind == Kind::commit ||
      facts().kind == Kind::rollback) {
    transaction_.modes_known = transaction_.modes_known && !next_.set_on_source;
    next_.set_on_source = false;
  }
  if (traits.sets_next_transaction && (!open || !reply.in_transaction)) next_.set_on_source = true;
  if (!open) return transaction_.end();

  transaction_.place = Place::source;
  if (may_have_ended && !(is_postgres() && !traits.controls_transaction) && !traits.stays_in_transaction) {
    transaction_.floor_met = transaction_.modes_known = false;
  }
  transaction_.in_doubt = !reply.in_transaction;
  if (transaction_.in_doubt) transaction_.floor_met = false;
}

void Dispatcher::refuse(const SqlError& error) {
  static const Facts nothing;
  worker_.metrics.error(error.sqlstate);
  Pooled* const open = transaction_connection();
  refusing_ = true;
  if (std::exchange(early_, nullptr)) stop_waiting();
  can_retry_ = false;
  stage_ = Stage::running;
  if (open != nullptr) route_.role = open->role();
  plan_ = {};
  if (transaction_.place == Place::deferred && is_postgres()) transaction_.failed = true;
  if (frontend_.refuse(error, open)) return finish();
  request_.facts = &nothing;
  open->link().stream().flush();
}

void Dispatcher::finish() {
  session_.end(transaction_.open());
  stage_ = Stage::idle;
  if (source_ != nullptr) {
    const Duration limit = state_.settings()->idle_limit;
    if (read_.arrived - source_used_ > (limit > Duration{} ? limit / 8 : default_keep_alive) &&
        transaction_.place != Place::source) {
      source_used_ = read_.arrived;
      source_->link().keep_alive();
      source_->link().stream().flush();
    }
  }
  offer_source();
  frontend_.request_finished();
}

void Dispatcher::close() {
  stop_request();
  stage_ = Stage::closed;
  release_replica();
  release_source();
}

}  // namespace tidemark
