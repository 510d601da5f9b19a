#include "proxy/postgres/client.hpp"

#include <algorithm>
#include <ranges>

#include "protocol/sql/ascii.hpp"
#include "proxy/postgres/delivery.hpp"
#include "proxy/postgres/local_reply.hpp"
#include "proxy/postgres/sql_text.hpp"
#include "proxy/runtime/worker.hpp"
#include "routing/hash.hpp"

namespace tidemark::postgres {
namespace {

using sql::Kind;
using Place = Transaction::Place;

const std::string* value_in(const NameValues& parameters, std::string_view name) {
  const auto found =
      std::ranges::find_if(std::views::reverse(parameters), [&](const auto& entry) { return entry.first == name; });
  return found == parameters.rend() ? nullptr : &found->second;
}

}  // namespace

Client::Client(Worker& worker) : tidemark::Client(worker) {}

Login* Client::login() {
  if (!login_) {
    login_ = std::make_unique<ClientLogin>(
        tls_use(), stream_.is_unix(), [this](std::string_view user) { return worker_.setup().scram_secret(user); });
  }
  return login_.get();
}

void Client::authenticated() {
  if (const std::optional<BackendKey> key = login_->cancel_key()) {
    // The sender waits for this connection to close before it sends its next statement.
    const std::optional<Registry::Entry> target = worker_.registry().find(key->process);
    if (!target || target->secret != key->secret) return close();
    stream_.pause();
    return worker_.with_client(
        *target,
        [](tidemark::Client& other, std::function<void()> done) { other.dispatcher().cancel(std::move(done)); },
        while_open([this] { close(); }));
  }
  NameValues settings = login_->parameters();
  if (const std::string* const options = value_in(settings, "options")) {
    for (auto& setting : settings_in_options(std::string(*options))) settings.push_back(std::move(setting));
  }
  for (const auto& [name, value] : settings) {
    if (const std::string folded = sql::lower_case(name); is_custom_setting(folded))
      worker_.custom_settings.learn(folded);
  }
  const std::string* const application = value_in(settings, "application_name");
  const std::string* const read = value_in(settings, "tidemark.read");
  log_in({login_->user(), login_->database(), login_->parameters()}, application != nullptr ? *application : "",
         read != nullptr && sql::lower_case(*read) == "source");
}

void Client::welcome(const Profile& profile) {
  login_.reset();
  told_ = profile.parameters;
  for (const auto& [name, value] : *told_) write_parameter_status(out(), {name, value});
  reconsider_syntax();
  write_backend_key(out(), {id(), secret_});
  write_ready_for_query(out(), TransactionStatus::idle);
  welcomed();
}

std::string_view Client::parameter(std::string_view name) const {
  const std::string* value = value_in(changed_, name);
  if (value == nullptr) value = value_in(*told_, name);
  return value == nullptr ? std::string_view() : *value;
}

void Client::reconsider_syntax() {
  syntax_ = syntax_for(parameter("client_encoding"), parameter("standard_conforming_strings"));
  parse_context_ = routing::stable_hash({});
  for (const std::string_view name :
       {"client_encoding", "standard_conforming_strings", "TimeZone", "DateStyle", "IntervalStyle"}) {
    parse_context_ = routing::stable_hash(parameter(name), parse_context_ + 1);
  }
}

void Client::report(ParameterStatus reported, std::string& to) {
  write_parameter_status(to, reported);
  std::erase_if(changed_, [&](const auto& entry) { return entry.first == reported.name; });
  if (reported.name == "application_name") set_application(reported.value);
  if (changed_.size() < ServerLogin::max_server_parameters) changed_.emplace_back(reported.name, reported.value);
  reconsider_syntax();
}

// The server's defaults may have changed since the client logged in.
void Client::source_attached(Pooled& connection) {
  for (const auto& [name, value] : connection.link().reported_parameters()) {
    if (parameter(name) != value) report({name, value}, out());
  }
}

void Client::vacate(tidemark::Link& source, bool wrote) {
  const auto on_source = [](const auto& entry) { return entry.second->on_source && !entry.first.empty(); };
  if (!statements_.unclosed.empty() || std::any_of(statements_.all().begin(), statements_.all().end(), on_source)) {
    source.prelude("DEALLOCATE ALL");
    static_cast<Link&>(source).statements = {};
  }
  if (wrote) source.prelude("DISCARD SEQUENCES");
}

TransactionStatus Client::status() const {
  const Transaction& transaction = dispatcher_.transaction();
  if (transaction.place == Place::none) return TransactionStatus::idle;
  if (transaction.place == Place::deferred)
    return transaction.failed ? TransactionStatus::failed : TransactionStatus::open;
  return static_cast<Link&>(dispatcher_.transaction_connection()->link()).status;
}

bool Client::answers_here(const Facts& facts) const {
  if (facts.kind == Kind::empty) return true;
  if (facts.kind != Kind::deallocate) return dispatcher_.answers_here(facts);
  if (status() == TransactionStatus::failed) return false;
  // Statements that were prepared in SQL are known only to the Source.
  return facts.prepared_name.empty() ? !prepares_in_sql_ && !dispatcher_.state().left_state()
                                     : statements_.statement(facts.prepared_name) != nullptr;
}

// What a server ignores: the rest of a failed batch, and the rest of a COPY that has failed.
bool Client::skip_stray_message() {
  const Frame next = frame(input(), worker_.config().limits.statement_size);
  const char type = next.message.type;
  const bool stray = type == frontend::copy_data || type == frontend::copy_done || type == frontend::copy_fail ||
                     (type == frontend::flush && open_on_source_) || (skipping_ && type != frontend::sync);
  if (next.status != Frame::Status::whole) return false;
  if (type == frontend::terminate) close();
  if (!stray || closed()) return false;
  stream_.consume(next.size);
  if (type == frontend::flush) stream_.flush();
  return true;
}

bool Client::next_request() {
  if (skip_stray_message()) return true;
  if (closed()) return false;
  const Transaction& transaction = dispatcher_.transaction();
  switch (batch_.read(input(), statements_, *this,
                      {open_on_source_, transaction.open(), transaction.place == Place::replica,
                       prepares_in_sql_ || dispatcher_.state().left_state(), worker_.config().limits.statement_size})) {
    case Batch::Status::need_more:
      return false;
    case Batch::Status::malformed:
      hang_up({"08P01", 0, "tidemark: a message from the client is malformed or of an unknown type"});
      return false;
    case Batch::Status::too_large:
      hang_up({"54000", 0, "tidemark: a message from the client is larger than limits.statement_size"});
      return false;
    case Batch::Status::ready:
      break;
  }
  const auto prepares = [](const Item& item) { return item.type == frontend::parse && !item.statement->name.empty(); };
  Request request = batch_.request();
  request.defines = std::ranges::any_of(batch_.items(), prepares);
  request.runs = std::ranges::any_of(batch_.items(), [](const Item& item) {
    return item.type == frontend::query || item.type == frontend::bind || item.type == frontend::execute;
  });
  if (statements_.all().size() >= worker_.config().limits.prepared_statements && request.defines) {
    static const SqlError too_many{"54000", 0,
                                   "tidemark: this connection has limits.prepared_statements prepared statements"};
    request.refusal = &too_many;
  }
  // Only the Source knows whether SQL has taken the name.
  if (prepares_in_sql_ && request.defines) request.source_only = Reason::session_state;
  skipping_ = false;
  completed_ = 0;
  submit(request, batch_.size());
  return true;
}

bool Client::any_text(const std::function<bool(std::string_view)>& test) {
  return !input().empty() && std::any_of(batch_.items().begin(), batch_.items().end(), [&](const Item& item) {
    if (item.type == frontend::query) return test(parse_query(item.body(input())).value_or(""));
    return item.statement && item.type != frontend::execute && test(item.statement->text);
  });
}

void Client::send(Pooled& connection) {
  auto relay = std::make_unique<Relay>(*this, connection);
  Delivery delivery{batch_, input(), statements_, *relay, worker_, syntax_, open_on_source_};
  completed_ = 0;
  connection.role() == Role::source ? delivery.to_source(dispatcher_.transaction().open()) : delivery.to_replica();
  went_to_source_ = connection.role() == Role::source;
  // From version 18, a Query in the middle of a batch leaves its implicit transaction open until the Sync.
  const bool interrupts = open_on_source_ && batch_.items().back().type == frontend::query;
  open_on_source_ = went_to_source_ && (!batch_.synced() || interrupts);
  connection.link().expect(std::move(relay));
}

void Client::answer(std::span<const std::optional<std::string>> values, bool transaction_had_failed) {
  write_local_reply(out(), batch_, input(), values, transaction_had_failed);
  completed_ = batch_.items().size();
  if (batch_.facts().kind != Kind::deallocate) return;
  batch_.facts().prepared_name.empty() ? statements_.close_all_named()
                                       : statements_.close(batch_.facts().prepared_name);
}

bool Client::refuse(const SqlError& error, Pooled* transaction) {
  completed_ = 0;
  if (transaction == nullptr) {
    write_error_response(out(), "ERROR", error);
    return true;
  }
  auto relay = std::make_unique<Relay>(*this, *transaction);
  open_on_source_ = transaction->role() == Role::source && !batch_.synced();
  relay->fail_with(error, !open_on_source_);
  transaction->link().expect(std::move(relay));
  return false;
}

void Client::command_completed(std::string_view body, Link& link) {
  if (!body.starts_with('D') && !body.starts_with('P')) return;
  const std::string_view tag = parse_command_complete(body).value_or("");
  prepares_in_sql_ = prepares_in_sql_ || tag == "PREPARE";
  if (tag == "DEALLOCATE ALL" || tag == "DISCARD ALL") {
    // What this batch prepared earlier is gone too.
    remember_completed();
    statements_.close_all_named();
    statements_.unclosed.clear();
    link.statements = {};
    prepares_in_sql_ = false;
  } else if (tag == "DEALLOCATE" && !batch_.facts().prepared_name.empty()) {
    if (const PreparedPointer gone = statements_.statement(batch_.facts().prepared_name)) gone->on_source = false;
    statements_.close(batch_.facts().prepared_name);
  }
}

void Client::forget_on_source(Prepared& statement) {
  if (std::exchange(statement.on_source, false)) statements_.unclosed.push_back(statement.name);
}

bool Client::upload(std::string_view& in, std::string& to) {
  for (;;) {
    const Frame next = frame(in, worker_.config().limits.statement_size);
    if (next.status == Frame::Status::need_more) return true;
    if (next.status != Frame::Status::whole) {
      hang_up(
          {"08P01", 0, "tidemark: a COPY message from the client is malformed, or larger than limits.statement_size"});
      return false;
    }
    in.remove_prefix(next.size);
    const char type = next.message.type;
    if (type == frontend::sync || type == frontend::flush) continue;
    to.append(next.message.raw);
    if (type == frontend::copy_data) continue;
    write_flush(to);
    return false;
  }
}

// The batch's messages change the client's statements and portals only as far as they succeeded.
void Client::remember_completed() {
  const std::vector<Item>& items = batch_.items();
  for (; remembered_ < std::min(completed_, items.size()); ++remembered_) {
    const Item& item = items[remembered_];
    if (item.type == frontend::parse) {
      statements_.add(item.statement);
    } else if (item.type == frontend::query) {
      statements_.close("");
    } else if (item.type == frontend::bind && dispatcher_.transaction().open()) {
      statements_.bind(parse_bind(item.body(input()))->portal, item.statement);
    } else if (item.type == frontend::close) {
      const Target target = *parse_target(item.body(input()));
      if (target.kind == Target::Kind::portal) {
        statements_.close_portal(target.name);
        continue;
      }
      if (item.statement && went_to_source_) item.statement->on_source = false;
      statements_.close(target.name);
    }
  }
}

void Client::before_upload() { remember_completed(); }

bool Client::conclude() {
  remember_completed();
  const std::vector<Item>& items = batch_.items();
  const std::size_t answerable = items.size() - (items.back().type == frontend::flush ? 1 : 0);
  skipping_ = !batch_.synced() && completed_ < answerable;
  remembered_ = 0;
  went_to_source_ = false;
  const Place place = dispatcher_.transaction().place;
  if (place == Place::none || place == Place::deferred) statements_.close_portals();
  open_on_source_ = open_on_source_ && place == Place::source;
  if (place == Place::none) out().append(std::exchange(notifications_, {}));
  if (batch_.synced()) write_ready_for_query(out(), status());
  const bool flush = batch_.flushed() || skipping_ || !batch_.request().here;
  batch_.clear();
  return flush;
}

void Client::notified(std::string_view message) {
  const Frame whole = frame(message);
  if (whole.message.type == backend::parameter_status) {
    if (const auto reported = parse_parameter_status(whole.message.body)) report(*reported, notifications_);
  } else {
    notifications_.append(message);
  }
  // A server holds them back until the client's transaction ends.
  if (!dispatcher_.busy() && !dispatcher_.transaction().open()) {
    out().append(std::exchange(notifications_, {}));
    stream_.flush();
  }
  if (notifications_.size() + (dispatcher_.busy() ? 0 : stream_.backlog()) > max_notifications) {
    hang_up({"54000", 0, "tidemark: the client does not read its notifications"});
  }
}

}  // namespace tidemark::postgres
