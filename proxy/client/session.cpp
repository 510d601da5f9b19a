#include "proxy/client/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/sql/ascii.hpp"
#include "routing/token.hpp"

namespace tidemark {
namespace {

using Action = sql::Control::Action;
using Setting = sql::Control::Setting;

SqlError bad_value(std::string_view why, sql::Dialect dialect) {
  constexpr std::uint16_t er_wrong_value_for_var = 1231;
  return {dialect == sql::Dialect::postgres ? "22023" : "42000", er_wrong_value_for_var,
          fmt::format("tidemark: {}", why)};
}

}  // namespace

SqlError bad_token(std::string_view why) { return {"TM003", 50003, fmt::format("tidemark: the token {}", why)}; }

void Session::Layers::set(const Control& control) {
  if (control.action == Action::set_for_statement) {
    // An empty tag is how a template says that it has none.
    if (!control.value.empty()) statement = control.value;
  } else if (control.local) {
    local = control.value;
  } else {
    session = control.value;
    local.reset();
  }
}

std::optional<SqlError> Session::begin(const Facts& facts, sql::Dialect dialect, Time now) {
  clears_settings_ = facts.traits.resets_settings && facts.controls.empty();
  if (facts.traits.resets_settings && !clears_settings_) clear_settings();
  for (const Control& control : facts.controls) {
    if (control.action == Action::show && control.setting != Setting::unknown) {
      if (facts.kind == sql::Kind::control) continue;
      return SqlError{"0A000", 1235, "tidemark: Tidemark's settings can only be read in a statement of their own"};
    }
    if (facts.traits.batch && control.setting != Setting::read) {
      several_sessions_ = true;
      if (auto error = involve(name())) return error;
    }
    if (auto error = set(control, dialect, now)) return error;
  }
  if (facts.traits.batch && read_.statement == "stale") read_.statement.reset();
  return involve(name());
}

std::optional<SqlError> Session::set(const Control& control, sql::Dialect dialect, Time now) {
  const auto refuse = [&](Layers& layers, std::string_view why) {
    // What the connection's last user left must not stand in for it.
    if (control.action != Action::set_for_statement) layers = {};
    return bad_value(why, dialect);
  };
  constexpr std::string_view computed = "Tidemark's settings take a literal or a parameter, not an expression";
  switch (control.setting) {
    case Setting::session:
      if (control.action == Action::set_computed) return refuse(name_, computed);
      if (control.value.size() > max_name_size)
        return refuse(name_, fmt::format("a session's name has at most {} bytes", max_name_size));
      name_.set(control);
      return std::nullopt;
    case Setting::token:
      if (control.action == Action::set_computed) return refuse(token_, computed);
      return bring(control, now);
    case Setting::read: {
      Control folded = control;
      folded.value = sql::lower_case(control.value);
      if (control.action == Action::set_computed) return refuse(read_, computed);
      if (!folded.value.empty() && folded.value != "source" && folded.value != "stale") {
        return refuse(read_, "the read setting is 'source', 'stale' or empty");
      }
      if (read_.statement != "source") read_.set(folded);
      return std::nullopt;
    }
    case Setting::route:
      return bad_value("the route can only be read", dialect);
    case Setting::unknown:
      break;
  }
  return bad_value("no such setting; there are session, token, read and route", dialect);
}

std::optional<SqlError> Session::bring(const Control& control, Time now) {
  const bool tag = control.action == Action::set_for_statement;
  const bool adds = (tag || control.local) && !token_.current().empty();
  token_.set(control);
  if (control.value.empty()) {
    if (!tag && !control.local) token_text_.clear();
    return std::nullopt;
  }
  if (control.value == token_text_) return std::nullopt;
  std::optional<routing::Floor> floor = routing::decode_token(control.value, now);
  if (!floor) {
    reject_token();
    return bad_token("is malformed");
  }
  if (!adds && !several_sessions_) carried_.clear();
  // A tag is no border between two users, as a SET is: what ran just before may have been this user's write.
  if ((tag && ran_without_token_) || several_sessions_) carried_.raise(connection_);
  ran_without_token_ = false;
  token_text_ = control.value;
  if (unvouched_) floor->raise(*unvouched_);
  unvouched_ = std::move(floor);
  return std::nullopt;
}

void Session::accept_token() {
  carried_.raise(*unvouched_);
  unvouched_.reset();
}

void Session::reject_token() {
  unvouched_.reset();
  token_ = {};
  token_text_.clear();
}

std::optional<SqlError> Session::involve(std::string_view name) {
  if (name.empty() || std::ranges::contains(names_involved_, name)) {
    return std::nullopt;
  }
  if (names_involved_.size() == max_names_in_transaction) {
    return SqlError{"54000", 1105,
                    fmt::format("tidemark: a transaction can have at most {} session names", max_names_in_transaction)};
  }
  names_involved_.emplace_back(name);
  return std::nullopt;
}

void Session::end(bool transaction_open) {
  if (unvouched_) reject_token();
  if (std::exchange(clears_settings_, false)) clear_settings();
  several_sessions_ = false;
  for (Layers* const layers : {&name_, &token_, &read_}) {
    layers->statement.reset();
    if (!transaction_open) layers->local.reset();
  }
  if (!transaction_open) names_involved_.clear();
}

void Session::clear_settings() {
  name_ = token_ = read_ = {};
  token_text_.clear();
}

ReadMode Session::read_mode() const {
  const std::string& mode = read_.current();
  return mode.empty()       ? ReadMode::normal
         : mode == "source" ? ReadMode::source
         : read_.statement  ? ReadMode::stale_once
                            : ReadMode::stale;
}

std::string_view Session::value(Setting setting) const {
  return (setting == Setting::session ? name_ : setting == Setting::token ? token_ : read_).current();
}

bool Session::add_floor(Scope scope, routing::Floor& floor) const {
  if (several_sessions_) return false;
  if (!token_.current().empty()) {
    floor.raise(carried_);
  } else if (name().empty()) {
    if (scope == Scope::everyone) return false;
    floor.raise(connection_);
  }
  return true;
}

void Session::raise(const routing::Floor& met, const routing::Mark& mark) {
  connection_.raise_over(met, mark);
  if (!token_text_.empty()) carried_.raise_over(met, mark);
  ran_without_token_ = ran_without_token_ || token_.current().empty();
}

}  // namespace tidemark
