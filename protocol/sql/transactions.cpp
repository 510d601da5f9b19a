#include "protocol/sql/transactions.hpp"

#include <charconv>

namespace tidemark::sql {
namespace {

std::optional<Isolation> take_isolation(Cursor& in) {
  if (in.accept("serializable"_kw)) return Isolation::serializable;
  if (in.accept_pair("repeatable"_kw, "read"_kw)) return Isolation::repeatable_read;
  if (in.accept_pair("read"_kw, "committed"_kw)) return Isolation::read_committed;
  if (in.accept_pair("read"_kw, "uncommitted"_kw)) return Isolation::read_uncommitted;
  return {};
}

// Returns whether the modes describe the rest of the statement.
bool take_modes(Cursor& in, bool isolation_allowed) {
  TransactionModes& modes = in.found().result().modes;
  bool deferrable = false;
  while (!in.at_end()) {
    if (isolation_allowed && !modes.isolation && in.accept_pair("isolation"_kw, "level"_kw)) {
      modes.isolation = take_isolation(in);
      if (!modes.isolation) return false;
    } else if (!modes.read_only && in.at("read"_kw) && in.next_is("only"_kw, "write"_kw)) {
      modes.read_only = in.next_is("only"_kw);
      in.accept_pair("read"_kw, in.next().keyword);
    } else if (in.postgres() && (in.accept("deferrable"_kw) || in.accept_pair("not"_kw, "deferrable"_kw))) {
      deferrable = true;
    } else {
      return false;
    }
    const bool comma = in.accept(Type::comma);
    if (in.at_end() ? comma : !comma && !in.postgres()) return false;
  }
  // DEFERRABLE has an effect only on a serializable transaction.
  return !deferrable || modes.isolation.value_or(Isolation::serializable) != Isolation::serializable;
}

Reason reason_for(const TransactionModes& modes) {
  if (modes.isolation == Isolation::serializable) return Reason::serializable;
  return modes.read_only.value_or(false) ? Reason::read_only_transaction : Reason::transaction;
}

void skip_noise_word(Cursor& in) {
  if (!in.accept("work"_kw) && in.postgres()) in.accept("transaction"_kw);
}

}  // namespace

Verdict take_begin(Cursor& in) {
  Findings& found = in.found();
  TransactionModes& modes = found.result().modes;
  found.traits().controls_transaction = true;
  // MySQL commits an open transaction first.
  if (!in.postgres()) found.traits().may_commit = true;
  modes = {};
  modes.spelled_start = in.accept_pair("start"_kw, "transaction"_kw);
  if (!modes.spelled_start) {
    in.advance();
    skip_noise_word(in);
  }
  if (in.postgres() || modes.spelled_start ? take_modes(in, in.postgres()) : in.at_end()) {
    return {Kind::begin, reason_for(modes)};
  }
  if (!in.postgres() && !modes.spelled_start) found.give_up(Reason::procedure);  // MariaDB: a block of code
  if (in.skip_to("with"_kw)) found.evidence().touches_data = true;               // WITH CONSISTENT SNAPSHOT
  return {Kind::other, modes.isolation == Isolation::serializable ? Reason::serializable : Reason::transaction};
}

Verdict take_commit_or_rollback(Cursor& in) {
  Traits& traits = in.found().traits();
  const bool commits = in.at("commit"_kw, "end"_kw);
  const bool may_name_savepoint = in.at("rollback"_kw);
  traits.controls_transaction = true;
  if (commits) traits.may_commit = true;
  in.advance();
  skip_noise_word(in);
  if (may_name_savepoint && in.at("to"_kw)) return {Kind::other, Reason::transaction, true};
  const bool chained = in.found().result().modes.chained = in.accept_pair("and"_kw, "chain"_kw);
  const bool complete = chained || !in.accept_pair("and"_kw, "no"_kw) || in.accept("chain"_kw);
  if (!in.postgres()) in.accept_pair("no"_kw, "release"_kw);
  if (!complete || !in.at_end()) return {Kind::other, Reason::transaction};
  return {commits ? Kind::commit : Kind::rollback, Reason::transaction};
}

Verdict take_set_transaction(Cursor& in) {
  Findings& found = in.found();
  found.traits().controls_transaction = true;
  if (!in.postgres()) found.traits().sets_next_transaction = true;
  found.result().modes = {};
  in.advance();
  if (!in.at_end() && take_modes(in, true)) return {Kind::set_transaction, reason_for(found.result().modes)};
  if (same_word(in.token().text, "snapshot")) found.traits().takes_snapshot = found.evidence().touches_data = true;
  return {Kind::other, Reason::transaction};
}

Verdict take_deallocate(Cursor& in) {
  in.advance();
  if (!in.next().ends_statement()) in.accept("prepare"_kw);
  const bool all = in.at("all"_kw);
  if (!(all || in.token().is_name()) || !in.next().ends_statement() || in.token().text == "\"\"") {
    return {Kind::other, Reason::session_state};
  }
  if (all) in.found().traits().deallocates_all = true;
  if (!all) in.found().result().prepared_name = in.token().text;
  return {Kind::deallocate, Reason::session_state};
}

Verdict take_kill(Cursor& in) {
  Statement& result = in.found().result();
  const bool mariadb = in.found().dialect() == Dialect::mariadb;
  in.advance();
  if (mariadb) in.accept("hard"_kw, "soft"_kw);
  result.kill_query_only = in.at("query"_kw);
  in.accept("query"_kw, "connection"_kw);
  if (mariadb && in.at("id"_kw, "user"_kw)) return {Kind::other, Reason::server_state};
  const std::string_view id = in.token().text;
  if (in.at(Type::number) && in.next().ends_statement()) {
    const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), result.kill_id);
    if (error == std::errc() && end == id.data() + id.size()) return {Kind::kill, Reason::server_state};
  }
  return {Kind::other, Reason::server_state};
}

}  // namespace tidemark::sql
