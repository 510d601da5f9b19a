#include "proxy/postgres/batch.hpp"

#include <algorithm>

#include "protocol/sql/ascii.hpp"

namespace tidemark::postgres {
namespace {

using sql::Kind;

bool is_extended(char type) {
  return type == frontend::parse || type == frontend::bind || type == frontend::describe || type == frontend::execute ||
         type == frontend::close;
}

// During COPY IN a server ignores a Sync, unless the COPY fails before it reads one. So none may be sent behind it.
bool may_copy_in(const Prepared& statement) {
  return statement.facts.kind != Kind::read && statement.facts.kind != Kind::write &&
         sql::contains_word(statement.text, "copy");
}

const Facts nothing{.kind = Kind::empty, .reason = Reason::pipeline, .fits_replica_transaction = true};
const Facts only_parsed{
    .reason = Reason::pipeline, .traits = {.takes_snapshot = true}, .fits_replica_transaction = true};
const Facts declared_cursor{.reason = Reason::cursor, .traits = {.reads_data = true}, .fits_replica_transaction = true};
const Facts missing{.reason = Reason::not_understood, .fits_replica_transaction = true};
const Facts unknown{.reason = Reason::procedure, .traits = unknown_code()};

}  // namespace

bool Batch::synced() const {
  const char last = items_.back().type;
  return last == frontend::sync || last == frontend::query || last == frontend::function_call;
}

void Batch::clear() {
  constexpr std::size_t kept_items = 8;
  items_.clear();
  if (items_.capacity() > kept_items) items_.shrink_to_fit();
}

Batch::Status Batch::find_end(std::string_view input, std::size_t size_limit, std::size_t& end) const {
  for (std::size_t count = 0; count < max_items; ++count) {
    const Frame next = frame(input.substr(end), size_limit);
    if (next.status == Frame::Status::too_large) return Status::too_large;
    if (next.status == Frame::Status::malformed) return Status::malformed;
    if (next.status == Frame::Status::need_more) return end >= max_size ? Status::ready : Status::need_more;
    const char type = next.message.type;
    if (count > 0 && !is_extended(type) && type != frontend::sync && type != frontend::flush) break;
    end += next.size;
    if (!is_extended(type)) break;
  }
  return Status::ready;
}

Batch::Status Batch::read(std::string_view input, const Statements& known, Context& context,
                          const Situation& situation) {
  std::size_t end = 0;
  if (const Status status = find_end(input, situation.size_limit, end); status != Status::ready) return status;
  items_.clear();
  facts_ = nullptr;
  source_only_.reset();
  here_ = !situation.open_on_source;
  bool stops = false;
  int unexecuted = 0;
  for (std::size_t offset = 0; offset < end;) {
    const Frame next = frame(input.substr(offset));
    Item item{next.message.type, offset, next.size};
    if (stops && (item.type != frontend::sync || source_only_)) break;
    if (!resolve(item, input, known, context)) return Status::malformed;
    offset += next.size;
    here_ = here_ && can_stay_here(item, input, context);
    unexecuted += item.type == frontend::bind ? 1 : item.type == frontend::execute ? -1 : 0;
    if (item.type == frontend::execute && item.statement) {
      const Kind kind = item.statement->facts.kind;
      here_ = here_ && unexecuted == 0;
      stops = here_ || (situation.transaction_on_replica && (kind == Kind::commit || kind == Kind::rollback));
      if (!here_ && may_copy_in(*item.statement)) {
        stops = true;
        source_only_ = Reason::pipeline;
      }
    }
    items_.push_back(std::move(item));
  }
  here_ = here_ && unexecuted == 0;
  summarise(input, context, situation);
  return Status::ready;
}

PreparedPointer Batch::statement_named(std::string_view name, std::string_view input, const Statements& known) const {
  for (auto earlier = items_.rbegin(); earlier != items_.rend(); ++earlier) {
    if (!earlier->statement || earlier->statement->name != name || earlier->type == frontend::execute) continue;
    const bool about_portal = earlier->type != frontend::parse && earlier->type != frontend::bind &&
                              parse_target(earlier->body(input))->kind == Target::Kind::portal;
    if (!about_portal) return earlier->type == frontend::close ? nullptr : earlier->statement;
  }
  return known.statement(name);
}

PreparedPointer Batch::portal_named(std::string_view name, std::string_view input, const Statements& known) const {
  for (auto earlier = items_.rbegin(); earlier != items_.rend(); ++earlier) {
    if (earlier->type == frontend::bind && parse_bind(earlier->body(input))->portal == name) return earlier->statement;
  }
  return known.portal(name);
}

bool Batch::resolve(Item& item, std::string_view input, const Statements& known, Context& context) {
  const std::string_view body = item.body(input);
  switch (item.type) {
    case frontend::query: {
      const auto text = parse_query(body);
      if (text) context.classify(*text, own_facts_);
      facts_ = &own_facts_;
      return text.has_value();
    }
    case frontend::parse: {
      const auto parse = parse_parse(body);
      if (!parse) return false;
      if (!parse->name.empty()) item.namesake = statement_named(parse->name, input, known);
      item.statement = std::make_shared<Prepared>();
      item.statement->name = parse->name;
      item.statement->text = parse->text;
      item.statement->types = parse->types;
      item.statement->parse_context = context.parse_context();
      context.classify(parse->text, item.statement->facts);
      return true;
    }
    case frontend::bind: {
      const auto bind = parse_bind(body);
      if (bind) item.statement = statement_named(bind->statement, input, known);
      return bind.has_value();
    }
    case frontend::execute: {
      const auto execute = parse_execute(body);
      if (execute) item.statement = portal_named(execute->portal, input, known);
      return execute.has_value();
    }
    case frontend::describe:
    case frontend::close: {
      const auto target = parse_target(body);
      if (!target) return false;
      item.statement = target->kind == Target::Kind::portal ? portal_named(target->name, input, known)
                                                            : statement_named(target->name, input, known);
      return true;
    }
    default:
      return item.type == frontend::sync || item.type == frontend::flush || item.type == frontend::function_call;
  }
}

bool Batch::can_stay_here(const Item& item, std::string_view input, Context& context) const {
  if (item.type == frontend::sync || item.type == frontend::flush) return true;
  if (item.type == frontend::query) return context.answers_here(own_facts_);
  if (!item.statement || item.namesake) return false;
  if (item.type == frontend::close && parse_target(item.body(input))->kind == Target::Kind::statement) return true;
  return context.answers_here(item.statement->facts);
}

void Batch::add(const Facts& facts) {
  if (facts_ == nullptr) {
    facts_ = &facts;
    return;
  }
  if (facts_ != &own_facts_) own_facts_ = *facts_;
  own_facts_.add(facts);
  facts_ = &own_facts_;
}

void Batch::add_execution(const Item& bind, std::string_view input) {
  const Facts& facts = bind.statement->facts;
  if (std::ranges::none_of(facts.controls, [](const Control& c) { return c.parameter != 0; })) return add(facts);
  Facts bound = facts;
  for (Control& control : bound.controls) {
    if (control.parameter == 0) continue;
    const auto parameter = bind_parameter(*parse_bind(bind.body(input)), control.parameter - 1U);
    if (!parameter) control.action = sql::Control::Action::set_computed;
    control.value = parameter ? parameter->value.value_or("") : "";
  }
  add(bound);
  if (facts_ == &bound) {
    own_facts_ = std::move(bound);
    facts_ = &own_facts_;
  }
}

void Batch::summarise(std::string_view input, const Context& context, const Situation& situation) {
  const auto keep_on_source = [&](Reason reason) { source_only_ = source_only_.value_or(reason); };
  const auto is_bound = [&](const Item& item) {
    return std::ranges::any_of(
        items_, [&](const Item& other) { return other.type == frontend::bind && other.statement == item.statement; });
  };
  int unexecuted = 0;
  bool runs = false;
  for (const Item& item : items_) {
    if (item.statement && item.type != frontend::close && item.statement->parse_context != context.parse_context()) {
      keep_on_source(Reason::session_state);
    }
    if (item.type == frontend::function_call) {
      add(unknown);
    } else if (item.type == frontend::bind) {
      runs = true;
      ++unexecuted;
      item.statement ? add_execution(item, input) : add(situation.prepares_in_sql ? unknown : missing);
    } else if (item.type == frontend::execute) {
      runs = true;
      // A portal that outlives the request is a cursor.
      if (situation.in_transaction && parse_execute(item.body(input))->row_limit > 0) keep_on_source(Reason::cursor);
      if (unexecuted > 0) {
        --unexecuted;
        continue;
      }
      keep_on_source(Reason::cursor);
      add(item.statement ? item.statement->facts : declared_cursor);
    } else if (item.type == frontend::close) {
      if (!item.statement || parse_target(item.body(input))->kind == Target::Kind::portal) {
        if (!item.statement || !is_bound(item)) keep_on_source(Reason::cursor);
      }
    } else if (item.type == frontend::parse || item.type == frontend::describe) {
      if (item.namesake) keep_on_source(Reason::session_state);
      if (item.statement && (is_bound(item) || here_)) continue;
      const bool of_portal =
          item.type == frontend::describe && parse_target(item.body(input))->kind == Target::Kind::portal;
      if (!item.statement || of_portal) keep_on_source(Reason::cursor);
      const bool is_read = item.statement && item.statement->facts.kind == Kind::read;
      if (!is_read) {
        add(only_parsed);
      } else if (facts_ != &item.statement->facts) {
        add(item.statement->facts);
      }
    }
  }
  if (unexecuted > 0 && situation.in_transaction) keep_on_source(Reason::cursor);
  if (runs && !synced()) keep_on_source(Reason::pipeline);
  if (facts_ == nullptr) facts_ = &nothing;
}

}  // namespace tidemark::postgres
