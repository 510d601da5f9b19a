#include "proxy/postgres/delivery.hpp"

#include <algorithm>

#include "protocol/sql/classifier.hpp"
#include "proxy/runtime/worker.hpp"
#include "routing/hash.hpp"

namespace tidemark::postgres {
namespace {

using Use = Sent::Use;
using State = Link::Handle::State;

bool is_free_name(std::string_view name) { return !name.empty() && !name.starts_with("tidemark."); }

// Whether the server needs the statement itself, as opposed to a portal.
bool uses_statement(const Item& item, std::string_view input) {
  return item.statement &&
         (item.type == frontend::bind ||
          (item.type == frontend::describe && parse_target(item.body(input))->kind == Target::Kind::statement));
}

}  // namespace

void Delivery::forward(const Item& item) {
  relay.output().append(item.raw(input));
  if (item.type != frontend::flush) relay.sent({item.type, Use::client, item.statement});
}

void Delivery::parse(const PreparedPointer& statement, std::string_view name, std::string_view text, Use use) {
  write_parse(relay.output(), {name, text, statement->types});
  relay.sent({frontend::parse, use, name == statement->name ? statement : nullptr});
}

void Delivery::describe(const PreparedPointer& statement, std::string_view name, Use use, std::uint64_t serial) {
  write_describe(relay.output(), {Target::Kind::statement, name});
  relay.sent({frontend::describe, use, statement, serial});
}

void Delivery::close(std::string_view name, Use use) {
  write_close(relay.output(), {Target::Kind::statement, name});
  relay.sent({frontend::close, use});
}

// Tidemark's own queries replace the unnamed statement, and on a Replica so do other clients.
void Delivery::prepare_unnamed(const PreparedPointer& statement) {
  if (!std::exchange(unnamed_in_place, true)) parse(statement, "", statement->text, Use::own);
}

void Delivery::prepare_on_source(const PreparedPointer& statement) {
  if (statement->name.empty()) return prepare_unnamed(statement);
  if (statement->on_source || relay.has_sent(frontend::parse, *statement)) return;
  parse(statement, statement->name, statement->text, Use::own);
  if (statement->shape != 0) describe(statement, statement->name, Use::check_shape);
}

// A statement that SQL names must be there, and so must every statement before a setting changes what its text means.
void Delivery::catch_source_up(bool in_transaction) {
  // Before a lone Sync the server may be skipping messages.
  if (continues && batch.items().front().type == frontend::sync) return;
  for (const std::string& name : std::exchange(statements.unclosed, {})) close(name, Use::optional);
  const Facts& facts = batch.facts();
  const bool all = facts.traits.changes_settings && !facts.traits.deallocates_all && !in_transaction;
  if (continues || (!all && facts.prepared_name.empty())) return;
  for (const auto& [name, statement] : statements.all()) {
    if (name.empty() || statement->on_source || !((all && !statement->facts.has_tags()) || name == facts.prepared_name))
      continue;
    parse(statement, name, statement->text, Use::optional);
    describe(statement, name, Use::recheck_shape);
    write_sync(relay.output());
    relay.sent({frontend::sync, Use::optional});
  }
}

void Delivery::to_source(bool in_transaction) {
  catch_source_up(in_transaction);
  for (const Item& item : batch.items()) {
    if (item.statement && item.statement->facts.has_tags() && !item.namesake && forward_as_shared(item)) continue;
    if (item.namesake) prepare_on_source(item.namesake);
    if (uses_statement(item, input)) prepare_on_source(item.statement);
    // The client has no unnamed statement, but the Source may still have its last.
    if (item.type == frontend::bind && !item.statement && parse_bind(item.body(input))->statement.empty())
      close("", Use::own);
    forward(item);
    if (item.type != frontend::parse) continue;
    if (item.statement->name.empty()) {
      unnamed_in_place = true;
    } else if (item.statement->facts.kind == sql::Kind::read) {
      describe(item.statement, item.statement->name, Use::learn_shape);
    }
  }
  if (!batch.flushed()) write_flush(relay.output());
}

// Returns its name there.
std::string_view Delivery::prepare_shared(const PreparedPointer& statement, bool for_client) {
  if (!statement->shared) {
    std::string text = statement->facts.controls.empty() ? statement->text : sql::without_tags(statement->text, syntax);
    statement->shared = share_statement(worker.statements, std::move(text), statement->parse_context, statement->types);
  }
  Link& link = relay.link();
  Link::Handle* handle = link.statements.find(statement->shared);
  const bool is_new = handle == nullptr;
  if (is_new) {
    if (const auto evicted =
            link.statements.put(statement->shared, {.name = "tidemark." + std::to_string(++link.parses)})) {
      close(evicted->name, Use::own);
    }
    handle = link.statements.find(statement->shared);
  }
  if (!for_client && handle->state == State::described &&
      handle->shape == routing::stable_hash(statement->types, statement->shape)) {
    return handle->name;
  }
  if (!for_client && handle->state == State::parsing) {
    if (!relay.has_sent(frontend::describe, *statement)) describe(statement, handle->name, Use::check_shape);
    return handle->name;
  }
  handle->state = State::parsing;
  handle->serial = ++link.parses;
  if (!is_new) close(handle->name, Use::own);
  parse(statement, handle->name, statement->shared->text, for_client ? Use::client : Use::own);
  describe(statement, handle->name, for_client ? Use::learn_shape : Use::check_shape, handle->serial);
  return handle->name;
}

// False if the message is not about a named statement.
bool Delivery::forward_as_shared(const Item& item) {
  if (!item.statement || item.statement->name.empty()) return false;
  if (item.type == frontend::parse) {
    prepare_shared(item.statement, true);
    return true;
  }
  if (!uses_statement(item, input)) return false;
  const std::string_view name = prepare_shared(item.statement, false);
  if (item.type == frontend::describe) {
    describe(item.statement, name, Use::client);
    return true;
  }
  Bind bind = *parse_bind(item.body(input));
  bind.statement = name;
  write_bind(relay.output(), bind);
  relay.sent({frontend::bind, Use::client, item.statement});
  return true;
}

void Delivery::to_replica() {
  for (const Item& item : batch.items()) {
    if (forward_as_shared(item)) continue;
    if (item.type == frontend::close && parse_target(item.body(input))->kind == Target::Kind::statement) {
      // Other clients use the statement. Closing one that does not exist gives the same answer.
      close("tidemark", Use::client);
    } else if (item.type == frontend::bind && !item.statement &&
               !is_free_name(parse_bind(item.body(input))->statement)) {
      // It must fail, though the server may have another client's statement of that name.
      write_bind(relay.output(), {.portal = "", .statement = "tidemark"});
      relay.sent({frontend::bind});
    } else {
      if (uses_statement(item, input)) prepare_unnamed(item.statement);
      unnamed_in_place = unnamed_in_place || item.type == frontend::parse;
      if (item.type != frontend::flush) forward(item);
    }
  }
  // Nothing has run that a Sync could commit: either nothing was executed, or the transaction is explicit.
  if (batch.synced()) return;
  write_sync(relay.output());
  relay.sent({frontend::sync, Use::own});
}

}  // namespace tidemark::postgres
