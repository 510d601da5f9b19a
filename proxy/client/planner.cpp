#include "proxy/client/planner.hpp"

namespace tidemark {
namespace {

using sql::Isolation;
using sql::Kind;
using Place = Transaction::Place;
using Target = Plan::Target;

// A session that keeps changing its settings is not asked about them for every transaction.
constexpr Duration settled_time = std::chrono::milliseconds(100);

}  // namespace

bool Planner::can_defer(const Facts& facts, const Transaction& transaction, const NextTransaction& next,
                        const SourceState& state) {
  const bool is_postgres = state.settings()->syntax.dialect == sql::Dialect::postgres;
  const bool unopened = transaction.place == Place::none;
  const bool deferred = transaction.place == Place::deferred;
  const bool ends_and_begins = facts.modes.chained || (facts.kind == Kind::begin && !is_postgres);
  // The next transaction is placed anew.
  if (transaction.place == Place::replica && ends_and_begins && !facts.traits.batch) return facts.kind != Kind::other;
  if (!(unopened || deferred) || next.set_on_source || state.tables_locked() || state.distrusted()) return false;
  switch (facts.kind) {
    case Kind::begin:
      return unopened || !is_postgres;
    case Kind::commit:
    case Kind::rollback:
      return deferred || (!is_postgres && !facts.modes.chained);
    case Kind::set_transaction:
      return is_postgres ? deferred && !transaction.started && !transaction.failed : unopened;
    default:
      return false;
  }
}

// With autocommit off, a statement that touches a table opens one.
bool Planner::in_transaction() const { return transaction.open() || (!next.autocommit && facts().traits.reads_data); }

// It can stay open on a Replica only where the whole transaction does.
bool Planner::opens_cursor() const {
  return is_postgres() && request.source_only == Reason::cursor && transaction.open();
}

Plan Planner::plan() const {
  if (transaction.place == Place::replica) return plan_in_replica_transaction();
  if (transaction.in_doubt && facts().kind == Kind::read && splits && may_inquire)
    return inquire(Target::capture_first);
  if (const std::optional<Reason> reason = plainly_source()) {
    // A statement that MySQL prepares now may run on a Replica later, under the settings of now.
    const bool for_later = request.prepares && (facts().kind == Kind::read || facts().has_tags());
    // Knowing the isolation level spares PostgreSQL's writes a check that only a snapshot needs.
    const bool for_writes = is_postgres() && transaction.place == Place::deferred && !transaction.failed &&
                            now - state.stale_since() > settled_time;
    if (splits && may_inquire && (for_later || for_writes)) {
      const bool settled = state.settle(catalog, now);
      if ((settled || for_later) && !state.knows_settings()) return inquire(Target::capture_first);
    }
    return on_source(*reason);
  }
  return plan_read();
}

std::optional<Reason> Planner::plainly_source() const {
  if (facts().kind != Kind::read) return facts().reason;
  if (request.source_only && !opens_cursor()) return request.source_only;
  if (mode == ReadMode::source) return Reason::forced;
  if (transaction.place == Place::source)
    return transaction.could_have_moved ? Reason::offload_off : Reason::transaction;
  if (transaction.failed || next.set_on_source || (next.modes && !in_transaction())) return Reason::transaction;
  if (state.tables_locked()) return Reason::lock;
  if (!splits) return Reason::no_replica;
  return std::nullopt;
}

Plan Planner::inquire(Target target, std::vector<std::string> tables) const {
  if (may_inquire) return {.target = target, .check_tables = std::move(tables)};
  const Reason reason = target == Target::capture_first ? Reason::session_state : Reason::relation;
  return transaction.place == Place::replica ? Plan{Target::refuse_needs_source, reason} : on_source(reason);
}

// Adds what the objects do to `traits`.
std::optional<Plan> Planner::object_to_objects(sql::Traits& traits) const {
  std::vector<ObjectName> relations;
  const std::vector<std::string>* const path = transaction.sets_search_path ? nullptr : &state.settings()->search_path;
  Verdict verdict = catalog.judge(facts().objects, texts, path, now, state.may_have_temporary() ? &relations : nullptr);
  if (verdict.pending) return inquire(Target::catalog_first);
  if (verdict.objection) return on_source(*verdict.objection);
  traits |= verdict.traits;
  if (traits.uses_random && state.seeded()) return on_source(Reason::session_state);

  for (const std::string& name : facts().settings) {
    if (!is_custom_setting(name)) continue;
    verdict.custom_needed =
        std::max(verdict.custom_needed, custom_settings.learn(name).value_or(CustomSettings::max_names) + 1);
  }
  if (verdict.custom_needed > CustomSettings::max_names) return on_source(Reason::too_complex);
  // A transaction on a Replica has the values that were captured, and its own.
  if (!state.covers_custom(verdict.custom_needed)) return inquire(Target::capture_first);

  if (!state.may_have_temporary()) return std::nullopt;
  if (traits.reads_catalog) return on_source(Reason::session_state);
  std::vector<std::string> unchecked;
  for (const ObjectName& relation : relations) {
    if (state.is_temporary(relation, unchecked).value_or(false)) return on_source(Reason::session_state);
  }
  if (!unchecked.empty()) return inquire(Target::capture_first, std::move(unchecked));
  return std::nullopt;
}

Plan Planner::plan_read() const {
  // A capture is of no use to a snapshot transaction that was declared to write.
  if (transaction.declared.isolation > Isolation::read_committed && transaction.declared.read_only == false) {
    return on_source(Reason::transaction);
  }
  if (!state.settle(catalog, now)) return inquire(Target::catalog_first);
  if (!state.fresh()) return inquire(Target::capture_first);
  const Settings& settings = *state.settings();

  sql::TransactionModes modes = transaction.declared;
  if (next.modes) overlay(modes, *next.modes);
  const Isolation isolation = modes.isolation.value_or(settings.isolation);
  const bool read_only = modes.read_only.value_or(settings.read_only);
  const bool snapshot = isolation == Isolation::repeatable_read;
  if (isolation == Isolation::serializable) return on_source(Reason::serializable);
  if (isolation == Isolation::read_uncommitted && !is_postgres()) return on_source(Reason::transaction);
  if (in_transaction() && !read_only && (snapshot || !config.split_transactions)) return on_source(Reason::transaction);
  if (!settings.portable || now < settings.refused_until) return on_source(Reason::session_state);
  if (request.parse_context != 0 && request.parse_context != settings.parse_context)
    return on_source(Reason::session_state);

  sql::Traits traits = facts().traits;
  if (std::optional<Plan> objection = object_to_objects(traits)) return std::move(*objection);
  const Plan::Floor floor = traits.reads_data ? Plan::Floor::session : Plan::Floor::none;
  if (!in_transaction() || request.prepares) return on_replica(Target::replica, facts().reason, floor);
  // InnoDB takes its snapshot at the first table that is read.
  if ((snapshot || !config.split_transactions) && (is_postgres() || traits.reads_data)) {
    // What follows in the transaction may need a temporary table, and could not get back to it.
    if (state.may_have_temporary() && is_postgres()) return on_source(Reason::session_state);
    return on_replica(Target::replica_transaction, Reason::read_only_transaction, Plan::Floor::session);
  }
  if (opens_cursor()) return on_source(Reason::cursor);
  if (traits.uses_transaction_time) return on_source(Reason::transaction);
  // It may go on to write on the strength of this read, as it could have on the Source.
  return on_replica(Target::replica, facts().reason, traits.reads_data && !read_only ? Plan::Floor::everyone : floor);
}

Plan Planner::on_replica(Target target, Reason reason, Plan::Floor floor) const {
  if (!config.offload) return on_source(Reason::offload_off);
  // A snapshot outlasts the statement that takes it.
  const bool stale = mode == ReadMode::stale || (mode == ReadMode::stale_once && target == Target::replica);
  if (stale && floor != Plan::Floor::none) return {target, Reason::stale_allowed, Plan::Floor::none};
  return {target, reason, floor};
}

Plan Planner::on_source(Reason reason) const {
  if (transaction.place == Place::replica) return {Target::refuse_needs_source, reason};
  if (request.aside || request.prepares) {
    return {Target::source, reason};
  }
  const sql::Traits& traits = facts().traits;
  bool reads = traits.reads_data;
  if (is_postgres() && traits.takes_snapshot && (transaction.open() || traits.controls_transaction)) {
    const bool known =
        transaction.modes_known && !traits.controls_transaction && (transaction.declared.isolation || state.fresh());
    reads = reads || !known || transaction.isolation(*state.settings()) > Isolation::read_committed;
  }
  // A batch can end the transaction that was checked, and read in the next.
  const bool checked = transaction.floor_met && !(traits.batch && traits.controls_transaction);
  // InnoDB takes its snapshot at the first plain read, which can be a trigger's or a function's.
  if (!is_postgres() && !reads && !checked && splits && (transaction.open() || !next.autocommit) &&
      !facts().objects.empty()) {
    const Verdict verdict = catalog.judge(facts().objects, now);
    reads = verdict.pending || verdict.traits.reads_data;
  }
  const bool stale = mode == ReadMode::stale || (mode == ReadMode::stale_once && !in_transaction());
  const bool needs_floor = reads && !checked && !stale;
  return {Target::source, reason, needs_floor ? Plan::Floor::session : Plan::Floor::none};
}

Plan Planner::plan_in_replica_transaction() const {
  Plan here{Target::own_replica, Reason::read_only_transaction};
  const sql::Traits& traits = facts().traits;
  if (facts().kind == Kind::write && !request.prepares && !state.may_have_temporary()) {
    return is_postgres() ? here : Plan{Target::refuse_write, Reason::write};
  }
  if (!is_postgres()) {
    if (traits.uses_previous_statement && !traits.leaves_state && facts().objects.empty()) return here;
    const bool beside = !traits.reads_data && !traits.controls_transaction && !traits.changes_schema &&
                        !traits.locks_tables && !traits.runs_unknown_code && facts().kind != Kind::write;
    const bool joins = facts().fits_replica_transaction && !request.aside;
    if (!joins && (beside || request.aside || request.prepares)) return {Target::beside_transaction, facts().reason};
    if (!state.settle(catalog, now)) return inquire(Target::catalog_first);
    if (!state.fresh()) return inquire(Target::capture_first);
  }
  if (!facts().fits_replica_transaction) return {Target::refuse_needs_source, facts().reason};
  if (mode == ReadMode::source && traits.reads_data) return {Target::refuse_needs_source, Reason::forced};
  sql::Traits all = traits;
  return object_to_objects(all).value_or(here);
}

}  // namespace tidemark
