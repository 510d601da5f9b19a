#include "proxy/catalog/facts.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/carried_settings.hpp"
#include "protocol/sql/classifier.hpp"
#include "proxy/config/routing_rules.hpp"

namespace tidemark {

using sql::Kind;

ObjectName::ObjectName(Type type, std::string_view schema, std::string_view name) : name_at_(schema.size() + 2) {
  key_.append(1, static_cast<char>(type)).append(schema).append(1, '\0').append(name);
}

ObjectName::ObjectName(Type type, const sql::Name& written, sql::Dialect dialect)
    : key_(1, static_cast<char>(type)), maybe_cte_(written.maybe_cte) {
  if (!written.schema.empty()) sql::append_identifier(key_, written.schema, dialect);
  key_ += '\0';
  name_at_ = key_.size();
  sql::append_identifier(key_, written.name, dialect);
}

sql::Traits& operator|=(sql::Traits& traits, const sql::Traits& more) {
  std::array<unsigned char, sizeof traits> mine{};
  std::array<unsigned char, sizeof traits> theirs{};
  std::memcpy(mine.data(), &traits, sizeof traits);
  std::memcpy(theirs.data(), &more, sizeof traits);
  for (std::size_t index = 0; index < mine.size(); ++index) mine[index] |= theirs[index];
  std::memcpy(static_cast<void*>(&traits), mine.data(), sizeof traits);
  return traits;
}

sql::Traits unknown_code() {
  return {.reads_data = true,
          .takes_snapshot = true,
          .may_commit = true,
          .changes_settings = true,
          .changes_temporary = true,
          .leaves_state = true,
          .runs_unknown_code = true};
}

void Facts::take(const sql::Statement& statement, const sql::Syntax& syntax, const RoutingRules& rules) {
  kind = statement.kind;
  reason = statement.reason;
  traits = statement.traits;
  modes = statement.modes;
  fingerprint = statement.fingerprint;
  kill_id = statement.kill_id;
  kill_query_only = statement.kill_query_only;
  prepared_name.clear();
  if (!statement.prepared_name.empty()) sql::append_identifier(prepared_name, statement.prepared_name, syntax.dialect);

  objects.clear();
  bool names_source_table = false;
  for (const sql::Name& relation : statement.relations) {
    names_source_table = names_source_table || rules.is_source_table(relation);
    // What a write does to its tables is no concern of the session's; what its triggers do is.
    if (reason == Reason::write) objects.emplace_back(ObjectName::Type::written, relation, syntax.dialect);
    if (kind != Kind::write && !traits.changes_schema)
      objects.emplace_back(ObjectName::Type::relation, relation, syntax.dialect);
  }
  for (const sql::Name& function : statement.functions) {
    if (!rules.is_replica_function(function))
      objects.emplace_back(ObjectName::Type::function, function, syntax.dialect);
  }
  if (traits.batch && traits.may_commit && reason != Reason::write && !statement.relations.empty())
    objects.emplace_back(ObjectName::Type::triggers, "", "");
  if (names_source_table && kind == Kind::read) {
    kind = Kind::source_read;
    reason = Reason::source_table;
  }

  settings.clear();
  for (const std::string_view name : statement.settings) settings.push_back(sql::lower_case(name));
  traits.seeds_random = traits.seeds_random || names_setting("rand_seed1") || names_setting("rand_seed2");
  controls.clear();
  for (const sql::Control& control : statement.controls) {
    controls.push_back({control.setting, control.action, control.local, control.returns_value, control.parameter,
                        control.literal.empty() ? std::string() : sql::value_of(control, syntax),
                        std::string(control.column)});
  }

  // PostgreSQL refuses a write on a standby just as it does in a read-only transaction.
  const bool is_postgres = syntax.dialect == sql::Dialect::postgres;
  const bool shows_setting = kind == Kind::source_read && !traits.reads_data && !traits.takes_snapshot &&
                             !traits.batch && !names_setting("in_hot_standby");
  fits_replica_transaction = kind == Kind::read ||
                             ((kind == Kind::commit || kind == Kind::rollback) && !modes.chained) ||
                             (traits.stays_in_transaction && !names_source_table) ||
                             (is_postgres && (kind == Kind::set_transaction || kind == Kind::begin || shows_setting));
}

void Facts::add(const Facts& next) {
  large = large || next.large;
  if (next.kind != Kind::read && (kind == Kind::read || next.kind == Kind::write)) reason = next.reason;
  if (kind == Kind::read && reason == Reason::no_data) reason = next.reason;
  if (kind != Kind::read || next.kind != Kind::read) kind = Kind::other;
  traits |= next.traits;
  traits.batch = true;
  fits_replica_transaction = fits_replica_transaction && next.fits_replica_transaction;
  fingerprint = fingerprint * 31 + next.fingerprint;
  for (const ObjectName& object : next.objects) {
    const auto same = [&](const ObjectName& known) { return known.key() == object.key(); };
    if (std::ranges::none_of(objects, same)) objects.push_back(object);
  }
  settings.insert(settings.end(), next.settings.begin(), next.settings.end());
  controls.insert(controls.end(), next.controls.begin(), next.controls.end());
}

bool Facts::names_setting(std::string_view name) const { return std::ranges::contains(settings, name); }

bool Facts::has_tags() const {
  return std::ranges::any_of(
      controls, [](const Control& control) { return control.action == sql::Control::Action::set_for_statement; });
}

bool Facts::sets_uncarried(sql::Dialect dialect) const {
  if (!traits.changes_settings) return false;
  const auto carried = sql::carried_variables(dialect);
  return traits.names_overflowed || std::ranges::any_of(settings, [&](const std::string& name) {
           return !sql::is_any_of(name, {"autocommit", "transaction_isolation", "tx_isolation", "transaction_read_only",
                                         "tx_read_only"}) &&
                  std::ranges::none_of(carried, [&](const sql::CarriedVariable& known) { return known.name == name; });
         });
}

bool Facts::names_custom_setting() const { return std::ranges::any_of(settings, is_custom_setting); }

}  // namespace tidemark
