#include "proxy/catalog/catalog.hpp"

#include <algorithm>
#include <cctype>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/classifier.hpp"
#include "proxy/catalog/lookup.hpp"
#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"
#include "routing/position_text.hpp"

namespace tidemark {
namespace {

using Type = ObjectName::Type;

constexpr unsigned max_depth = 32;
constexpr std::size_t max_entries = 100'000;
constexpr std::size_t max_per_lookup = 256;
constexpr std::size_t max_name_size = 512;
constexpr Duration idle_time = std::chrono::seconds(3);  // less than the 5 s for which DROP DATABASE waits
constexpr Duration rest_time = std::chrono::seconds(1);

Reason objection_to(const ObjectName& object) {
  return object.type() == Type::relation ? Reason::relation : Reason::function;
}

// A name counts only as a whole word. != is another spelling of <>.
bool holds_sign(std::string_view text, std::string_view sign) {
  const auto in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  if (sign.empty() || (sign == "<>" && text.contains("!="))) return true;
  for (std::size_t at = 0; at + sign.size() <= text.size(); ++at) {
    if (!sql::same_word(text.substr(at, sign.size()), sign)) continue;
    const std::size_t end = at + sign.size();
    if (!in_word(sign.front()) || ((at == 0 || !in_word(text[at - 1])) && (end == text.size() || !in_word(text[end]))))
      return true;
  }
  return false;
}

// A server refuses the whole lookup for one name that is not UTF-8.
bool is_utf8(std::string_view text) {
  for (std::size_t index = 0; index < text.size();) {
    const auto lead = static_cast<unsigned char>(text[index++]);
    if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4)) return false;
    for (int more = lead < 0x80 ? 0 : lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3; more > 0; --more, ++index) {
      if (index == text.size() || (text[index] & 0xc0) != 0x80) return false;
    }
  }
  return true;
}

}  // namespace

Catalog::Catalog(Worker& worker, const std::string& user, const std::string& database)
    : worker_(worker),
      account_(worker.account(worker.own_identity(user, database))),
      ask_timer_(worker.loop, [this] { look_up(); }),
      idle_timer_(worker.loop, [this] { give_back(); }) {}

Catalog::~Catalog() {
  if (borrowing_from_) worker_.pool(*borrowing_from_).withdraw(*this);
  give_back();
}

Verdict Catalog::judge(std::span<const ObjectName> objects, Time now, std::vector<ObjectName>* relations) {
  static const ObjectName disguised(Type::disguised, "", "");
  Verdict verdict;
  if (entries_.size() > max_entries) entries_.clear();
  ++visit_;
  disguised_ = nullptr;
  if (worker_.config().protocol == Protocol::postgres) visit(disguised, now, 0, verdict, nullptr);
  for (const ObjectName& object : objects) visit(object, now, 0, verdict, relations);
  return verdict;
}

Verdict Catalog::judge(std::span<const ObjectName> objects, Texts& texts, const std::vector<std::string>* path,
                       Time now, std::vector<ObjectName>* relations) {
  path_ = path;
  Verdict verdict = judge(objects, now, relations);
  path_ = nullptr;
  for (const ObjectName& function : disguised_in(texts)) visit(function, now, 0, verdict, relations);
  return verdict;
}

std::vector<ObjectName> Catalog::disguised_in(Texts& texts) const {
  std::vector<ObjectName> functions;
  if (disguised_ == nullptr) return functions;
  for (const auto& [sign, function] : disguised_->disguises) {
    if (texts.any_text([&sign = sign](std::string_view text) { return holds_sign(text, sign); }))
      functions.push_back(function);
  }
  return functions;
}

void Catalog::visit(const ObjectName& object, Time now, unsigned depth, Verdict& verdict,
                    std::vector<ObjectName>* relations) {
  const auto cannot_tell = [&](Reason reason) {
    verdict.objection = verdict.objection.value_or(reason);
    verdict.traits |= unknown_code();
  };
  if (depth == max_depth) return cannot_tell(Reason::too_complex);
  auto found = entries_.find(object.key());
  if (found == entries_.end()) {
    if (object.key().size() > max_name_size || !is_utf8(object.key())) return cannot_tell(objection_to(object));
    found = entries_.emplace(object.key(), Entry{object}).first;
  }
  Entry& entry = found->second;
  entry.used = now;
  const bool known = entry.fetched > worker_.schema_changed();
  if (!known || now - entry.fetched > refresh_after) want(entry);
  // Without a Source there is no DDL either.
  if (!known || (now - entry.fetched > expire_after && worker_.cluster().source())) {
    if (now < failed_ + rest_time) return cannot_tell(objection_to(object));
    verdict.pending = true;
    return;
  }

  const Meaning& meaning = entry.meaning;
  if (!meaning.found && object.type() == Type::function) return cannot_tell(Reason::function);
  if (!meaning.found && object.type() == Type::relation && !object.maybe_cte()) {
    verdict.objection = verdict.objection.value_or(Reason::relation);
  }
  if (std::exchange(entry.visit, visit_) == visit_) return;
  if (relations != nullptr && meaning.found && object.type() == Type::relation) relations->push_back(object);
  if (!verdict.objection) verdict.objection = meaning.objection;
  const sql::Traits before = verdict.traits;
  verdict.traits |= meaning.traits;
  verdict.custom_needed = std::max(verdict.custom_needed, meaning.custom_needed);
  for (const ObjectName& next : meaning.depends) visit(next, now, depth + 1, verdict, relations);
  // One trigger with dynamic SQL, as audit triggers have, would tie every writer to its connection. What a capture can
  // find still counts.
  if (object.type() == Type::triggers && verdict.traits.runs_unknown_code && !before.runs_unknown_code) {
    verdict.traits.runs_unknown_code = false;
    verdict.traits.leaves_state = before.leaves_state;
  }
  // A function can have a search path of its own.
  if (depth == 0 && path_ != nullptr && !meaning.schemas.empty()) {
    for (const std::string& schema : *path_) {
      if (meaning.schemas.contains(schema)) visit({object.type(), schema, object.name()}, now, 1, verdict, relations);
    }
  } else {
    for (const std::string& schema : meaning.schemas)
      visit({object.type(), schema, object.name()}, now, depth + 1, verdict, relations);
  }
  if (!meaning.disguises.empty()) disguised_ = &meaning;
  if (disguised_ == nullptr || meaning.text.empty()) return;
  for (const auto& [sign, function] : disguised_->disguises) {
    if (holds_sign(meaning.text, sign)) visit(function, now, depth + 1, verdict, relations);
  }
}

void Catalog::want(Entry& entry) {
  if (!std::exchange(entry.wanted, true)) wanted_.push_back(entry.name);
  if (!asking_ && !borrowing_from_) ask_timer_.set_by(std::max(entry.used, failed_ + rest_time));
}

void Catalog::look_up() {
  const std::optional<ServerIndex> source = worker_.cluster().source();
  if (asking_ || borrowing_from_ || wanted_.empty() || !source) return;
  const Time now = net::Clock::now();
  if (connection_ != nullptr && connection_->run() != worker_.cluster().run(*source)) give_back();
  if (connection_ == nullptr) {
    borrowing_from_ = source;
    return worker_.pool(*source).borrow({account_}, *this, now);
  }

  // Names in use that are nearly due go along, so that a busy thread asks once in each period.
  if (entries_.size() <= max_per_lookup * 16) {
    for (auto& [key, entry] : entries_) {
      const bool nearly_due = entry.used > entry.fetched && entry.fetched < now - refresh_after / 2;
      if (nearly_due && wanted_.size() < max_per_lookup && !std::exchange(entry.wanted, true))
        wanted_.push_back(entry.name);
    }
  }
  const auto end = wanted_.begin() + static_cast<std::ptrdiff_t>(std::min(wanted_.size(), max_per_lookup));
  std::vector<ObjectName> asked(wanted_.begin(), end);
  wanted_.erase(wanted_.begin(), end);

  Link& link = connection_->link();
  const std::string sql = link.dialect() == sql::Dialect::postgres
                              ? lookup::postgres_sql(asked)
                              : lookup::mysql_sql(asked, account_->identity.database);
  asking_ = true;
  idle_timer_.set(now + idle_time + expire_after);
  link.query(sql, [this, asked = std::move(asked), now](QueryResult& result) { read(asked, now, result); });
  link.stream().flush();
}

void Catalog::read(const std::vector<ObjectName>& asked, Time sent, const QueryResult& result) {
  const Time now = net::Clock::now();
  asking_ = false;
  idle_timer_.set(now + idle_time);
  std::vector<Meaning> meanings(asked.size());
  for (std::size_t row = 0; row < result.rows.size(); ++row) {
    const std::size_t index = routing::parse_number(result.at(row, 0)).value_or(asked.size());
    if (index < asked.size()) learn(asked[index], result.at(row, 1), result.at(row, 2), meanings[index]);
  }
  if (result.error) {
    log::warning("reads stay on the Source while its catalog cannot be read: {}", result.error->message);
    failed_ = now;
  }
  for (std::size_t index = 0; index < asked.size(); ++index) {
    const auto entry = entries_.find(asked[index].key());
    if (entry == entries_.end()) continue;
    entry->second.wanted = false;
    if (result.error) continue;
    entry->second.meaning = std::move(meanings[index]);
    entry->second.fetched = sent;
  }
  ask_timer_.set_by(result.error ? now + rest_time : now);
  worker_.room.wake();
}

void Catalog::learn(const ObjectName& object, std::string_view word, std::string_view text, Meaning& meaning) {
  meaning.found = true;
  if (word == lookup::plain) return;
  if (word == lookup::sets_off) {
    if (meaning.depends.empty())
      meaning.depends.emplace_back(Type::triggers, worker_.config().protocol == Protocol::mysql ? object.schema() : "",
                                   "");
    return;
  }
  if (word == lookup::in_schema) {
    meaning.schemas.emplace(text);
    return;
  }
  if (word == lookup::disguise) {
    const std::string_view sign = routing::take_field(text, '\t');
    const std::string_view schema = routing::take_field(text, '\t');
    meaning.disguises.emplace_back(sign, ObjectName(Type::function, schema, text));
    return;
  }
  if (word != lookup::query && word != lookup::routine) {
    meaning.objection = objection_to(object);
    if (word != lookup::unsafe) meaning.traits |= unknown_code();
    return;
  }
  const sql::Syntax syntax = sql::Syntax::defaults(*worker_.monitor.dialect());
  sql::Statement statement;
  (word == lookup::query ? sql::classify : sql::classify_routine)(text, syntax, statement);
  Facts facts;
  facts.take(statement, syntax, worker_.setup().rules);
  // MySQL shows a routine with the escapes taken out of its strings, so code can look like the inside of one.
  constexpr std::string_view hiding = "'\"#-/\\";
  if (word == lookup::routine && syntax.dialect != sql::Dialect::postgres &&
      text.find_first_of("'\"") != std::string_view::npos) {
    std::string bare(text);
    std::ranges::replace_if(bare, [&](char c) { return hiding.contains(c); }, ' ');
    learn(object, word, bare, meaning);
  }
  if (facts.kind != sql::Kind::read) {
    meaning.objection = facts.reason == Reason::source_table ? facts.reason : objection_to(object);
  }
  meaning.traits |= facts.traits;
  if (syntax.dialect != sql::Dialect::postgres && facts.sets_uncarried(syntax.dialect))
    meaning.traits.leaves_state = true;
  if (syntax.dialect == sql::Dialect::postgres && object.type() != Type::triggers)
    meaning.text.append(text).append(" ");
  for (const std::string& name : facts.settings) {
    if (!is_custom_setting(name)) continue;
    const std::size_t index = worker_.custom_settings.learn(name).value_or(CustomSettings::max_names);
    meaning.custom_needed = std::max(meaning.custom_needed, index + 1);
  }
  for (const ObjectName& next : facts.objects) {
    if (object.type() == Type::triggers && next.type() != Type::function) continue;
    // In MySQL a routine's names are in the routine's own schema.
    const bool inherits = syntax.dialect != sql::Dialect::postgres && next.schema().empty() && !object.schema().empty();
    meaning.depends.push_back(inherits ? ObjectName(next.type(), object.schema(), next.name()) : next);
  }
}

void Catalog::give_back() {
  if (connection_ == nullptr) return;
  Pooled* const connection = std::exchange(connection_, nullptr);
  connection->doom();
  connection->release();
  if (!std::exchange(asking_, false)) return;
  for (auto& [key, entry] : entries_) entry.wanted = false;
  wanted_.clear();
}

void Catalog::on_lent(Pooled& connection) {
  borrowing_from_.reset();
  connection_ = &connection;
  idle_timer_.set(net::Clock::now() + idle_time);
  look_up();
}

void Catalog::on_not_lent(const std::optional<SqlError>& why) {
  borrowing_from_.reset();
  if (why) {
    log::warning("reads stay on the Source while its catalog cannot be read: {}", why->message);
    failed_ = net::Clock::now();
  }
  worker_.room.wake();
}

void Catalog::on_held_lost(Pooled& /*connection*/, const SqlError& /*why*/) { connection_ = nullptr; }

}  // namespace tidemark
