#include "protocol/sql/classifier.hpp"

#include "protocol/sql/routine.hpp"
#include "protocol/sql/statements.hpp"

namespace tidemark::sql {
namespace {

Verdict join(const Verdict& first, const Verdict& second) {
  const auto is_read = [](const Verdict& verdict) { return verdict.kind == Kind::read; };
  if (is_read(first) && is_read(second)) return first.reason == Reason::no_data ? second : first;
  const auto stays = [&](const Verdict& verdict) { return verdict.stays_in_transaction || is_read(verdict); };
  // The reason is that of the first statement that needs the Source.
  const bool later = is_read(first) || (first.reason == Reason::answered_here && !is_read(second));
  return {Kind::other, later ? second.reason : first.reason, stays(first) && stays(second)};
}

Verdict take_batch(Cursor& in) {
  if (in.postgres() && in.at("begin"_kw) && in.next_is("atomic"_kw)) return take_routine(in);
  Verdict whole{Kind::empty, Reason::no_data};
  while (!in.at(Type::end)) {
    if (in.at(Type::semicolon)) {
      while (in.accept(Type::semicolon)) continue;
      // MySQL refuses an empty statement before another.
      if (!in.postgres() && !in.at(Type::end)) whole = join({}, whole);
      continue;
    }
    TransactionModes& modes = in.found().result().modes;
    const TransactionModes before = modes;
    const Verdict verdict = take_statement(in, nullptr);
    in.accept(Type::semicolon);
    // libpqxx begins its transactions so.
    if (in.postgres() && whole.kind == Kind::begin && verdict.kind == Kind::set_transaction && !before.isolation &&
        !before.read_only && in.at(Type::end)) {
      modes.spelled_start = before.spelled_start;
      modes.set_separately = true;
      return {Kind::begin, verdict.reason};
    }
    if (whole.kind != Kind::empty) in.found().traits().batch = true;
    whole = whole.kind == Kind::empty ? verdict : join(whole, verdict);
  }
  return whole;
}

// Whether the server runs the content of a /*! */ depends on its version, so the proxy must not act on it.
Verdict doubt(const Verdict& verdict) {
  if (verdict.kind == Kind::read) return {Kind::source_read, Reason::not_understood};
  if (verdict.kind == Kind::source_read || verdict.kind == Kind::write) return {verdict.kind, verdict.reason};
  return {Kind::other, verdict.kind == Kind::empty ? Reason::not_understood : verdict.reason};
}

// The Source gets what the proxy does not answer, and there a control is an ordinary setting or variable.
void note_forwarded_controls(Findings& found) {
  for (const Control& control : found.result().controls) {
    if (control.action != Control::Action::set) continue;
    if (!found.postgres()) found.traits().leaves_state = true;
    if (found.postgres() && !control.local) found.traits().changes_settings = true;
  }
}

void classify_with(Verdict (*take)(Cursor&), std::string_view text, const Syntax& syntax, Statement& result) {
  Findings found(syntax, result);
  Cursor in(text, syntax, found);
  Verdict verdict = take(in);
  if (in.lexer().failed()) found.give_up(Reason::not_understood);
  if (in.lexer().saw_executable_comment()) verdict = doubt(verdict);
  if (verdict.kind != Kind::control) note_forwarded_controls(found);
  if (verdict.kind == Kind::other && verdict.reason == Reason::answered_here) verdict.reason = Reason::setting;
  if (verdict.kind == Kind::other && (verdict.reason == Reason::read_only_transaction ||
                                      verdict.reason == Reason::plain_read || verdict.reason == Reason::no_data)) {
    verdict.reason = result.traits.controls_transaction ? Reason::transaction : Reason::not_understood;
  }
  result.traits.stays_in_transaction = verdict.stays_in_transaction;
  result.fingerprint = in.lexer().fingerprint();
  found.finish(verdict.kind, verdict.reason, text);
}

}  // namespace

void classify(std::string_view text, const Syntax& syntax, Statement& result) {
  classify_with(take_batch, text, syntax, result);
}

void classify_routine(std::string_view body, const Syntax& syntax, Statement& result) {
  classify_with(take_routine, body, syntax, result);
}

}  // namespace tidemark::sql
