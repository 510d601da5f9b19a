#include "tests/simulation/client.hpp"

#include <algorithm>

#include "routing/token.hpp"

namespace tidemark::simulation {
namespace {

constexpr const char* unknown = "unknown.";

}  // namespace

void Client::send(Statement statement, Proxy& proxy) {
  constexpr std::array kinds{"everyone", "connection", "name in memory", "name in Redis", "token"};
  constexpr std::array statements{"a read", "a read for the Source", "a write"};
  shared_.world.say("client ", number_, " (", kinds[static_cast<std::size_t>(kind())], ") sends ",
                    statements[static_cast<std::size_t>(statement)]);
  statement_ = statement;
  proxy_ = &proxy;
  read_ = {};
  read_.arrived = shared_.world.now;
  read_.needs_source = statement != Statement::read;
  read_.may_run_early = !shared_.world.one_in(4);
  demand_ = {};
  needs_ = session_.needs;
  since_ = session_.since;
  if (kind() == Kind::everyone) needs_ |= shared_.database.source().visible;
  loaded_.clear();
  if (kind() == Kind::token || (kind() == Kind::name_in_redis && statement != Statement::write)) load_tokens();
  stage_ = Stage::vouching;
  kind() == Kind::token ? vouch() : gather_floor();
}

void Client::advance() {
  demand_ = {};
  switch (stage_) {
    case Stage::idle:
      return;
    case Stage::vouching:
      return vouch();
    case Stage::choosing:
      return choose();
    case Stage::running:
      return run();
    case Stage::confirming:
      return confirm();
    case Stage::committing:
      return await_commit();
    case Stage::replying:
      return leave_mark();
    case Stage::placing:
      return place();
  }
}

void Client::lose(const Proxy& proxy) {
  if (&proxy != proxy_) return;
  if (!idle()) finish(Outcome::dropped);
  if (kind() != Kind::connection) return;
  floor_.clear();
  session_.needs.reset();
}

void Client::load_tokens() {
  floor_.clear();
  loaded_ = session_.tokens;
  if (loaded_.empty()) floor_.raise(Floor::everyone(shared_.world.now));
  for (const std::string& token : loaded_) {
    if (token.starts_with(unknown)) {
      floor_.raise(Floor::everyone(shared_.world.now));
      continue;
    }
    const std::optional<Floor> brought = decode_token(token, shared_.world.now);
    require(brought.has_value(), "a token does not open");
    floor_.raise(*brought);
  }
}

void Client::vouch() {
  const Cluster& cluster = proxy_->cluster;
  if (cluster.has_lost(floor_)) return start_anew(Outcome::tm002);
  const bool known = std::all_of(floor_.marks().begin(), floor_.marks().end(),
                                 [&](const Mark& mark) { return cluster.vouches_for(mark); });
  if (known || !cluster.source_is_probed()) return gather_floor();
  if (cluster.history().probed_at() >= read_.arrived) return start_anew(Outcome::tm003);
  if (past_deadline(read_.arrived)) return finish(Outcome::tm001);
  demand_.source_after = read_.arrived;
}

void Client::gather_floor() {
  stage_ = Stage::choosing;
  if (statement_ == Statement::write) return choose();
  if (kind() == Kind::everyone) {
    read_.floor.raise(Floor::everyone(read_.arrived));
  } else if (kind() == Kind::name_in_memory) {
    read_.habit = shared_.names->load(session_.name, read_.floor).value_or(Habit{1});
  } else {
    read_.floor = floor_;
    read_.habit = habit_;
  }
  choose();
}

void Client::choose() {
  Cluster& cluster = proxy_->cluster;
  const Choice choice = routing::choose(cluster, shared_.policy, read_, shared_.world.now, shared_.world.below(6));
  if (choice.action == Choice::Action::lost) return start_anew(Outcome::tm002);
  if (choice.action == Choice::Action::fail) return finish(Outcome::tm001);
  if (choice.action == Choice::Action::wait) {
    require(choice.until > shared_.world.now && !past_deadline(read_.arrived), "a read waits past its deadline");
    demand_ = choice.demand;
    return;
  }
  server_ = choice.server;
  early_ = choice.early;
  run_ = cluster.run(server_);
  on_source_ = cluster.source() == server_;
  require(on_source_ || !read_.needs_source, "a statement that needs the Source goes to a Replica");
  require(!read_.refused[server_] || on_source_, "a read goes back to the Replica that dropped it");
  if (read_.habit && !read_.needs_source) read_.habit->note(server_, choice.diverted.has_value(), read_.rejoins());
  proved_lost_ = proxy_->proves_lost(read_.floor);
  shared_.world.say("client ", number_, " goes to server ", server_);
  stage_ = Stage::running;
}

void Client::run() {
  Database& database = shared_.database;
  const Server& server = database.servers[server_];
  if (server.run != run_) {
    if (on_source_) return finish(Outcome::dropped);
    read_.refused.set(server_);
    stage_ = Stage::choosing;
    return;
  }
  if (statement_ == Statement::write) {
    const std::optional<std::size_t> id = server.writable ? database.commit() : std::nullopt;
    if (!id) return finish(Outcome::dropped);
    commit_ = *id;
    stage_ = Stage::committing;
    return;
  }
  seen_ = server.visible;
  if (!early_) return check_seen();
  stage_ = Stage::confirming;
}

void Client::confirm() {
  const Confirmation confirmation = routing::confirm(proxy_->cluster, read_, server_, early_.value_or(0));
  if (confirmation == Confirmation::confirmed) return check_seen();
  if (confirmation == Confirmation::pending && !past_deadline(read_.arrived)) {
    demand_.source_after = read_.arrived;
    return;
  }
  shared_.world.say("client ", number_, " ran too early");
  read_.may_run_early = false;
  stage_ = Stage::choosing;
}

void Client::check_seen() {
  shared_.world.say("client ", number_, " sees ", Listed{seen_}, " and needs ", Listed{needs_});
  require(includes(seen_ | shared_.database.lost, needs_), "a read misses a commit that the database has kept");
  require(includes(seen_, needs_ & proved_lost_), "a read misses a commit whose loss could be proved, without TM002");
  stage_ = Stage::replying;
}

void Client::await_commit() {
  const Server& server = shared_.database.servers[server_];
  if (server.run != run_) return finish(Outcome::dropped);
  if (!server.visible[commit_]) return;
  seen_ = Commits().set(commit_);
  stage_ = Stage::replying;
}

void Client::leave_mark() {
  finished_ = shared_.world.now;
  Mark mark{run_, finished_, {}};
  const bool has_gtid = statement_ == Statement::write && shared_.database.flavour != Flavour::postgres;
  if (has_gtid && !shared_.world.one_in(4)) mark.position = shared_.database.position_of(commit_);
  if (read_.habit) habit_ = *read_.habit;
  if (kind() == Kind::name_in_memory) shared_.names->raise(session_.name, read_.floor, mark, read_.habit);
  if (kind() == Kind::name_in_redis) floor_.clear();
  floor_.raise_over(read_.floor, mark);
  if (kind() != Kind::name_in_redis && kind() != Kind::token) return acknowledge();
  stage_ = Stage::placing;
  place();
}

void Client::place() {
  const Cluster& cluster = proxy_->cluster;
  if (kind() == Kind::token && cluster.has_lost(floor_)) return start_anew(Outcome::tm002);
  const std::optional<Floor> placed = cluster.with_positions(floor_);
  if (!placed && cluster.source_is_probed() && !past_deadline(finished_)) {
    demand_.source_after = floor_.latest_inexact();
    return;
  }
  for (const std::string& token : loaded_) session_.tokens.erase(token);
  // Tokens without a position are all alike, so in Redis another client would remove one that it has not met.
  session_.tokens.insert(placed || kind() == Kind::token
                             ? encode_token(placed.value_or(floor_))
                             : unknown + std::to_string(finished_.time_since_epoch().count()));
  acknowledge();
}

void Client::start_anew(Outcome why) {
  const Time now = shared_.world.now;
  const Time last_cause =
      std::max(shared_.database.last_loss, why == Outcome::tm002 ? proxy_->learnt_of_loss() : never);
  require(last_cause != never && since_ <= last_cause,
          why == Outcome::tm002 ? "TM002 without a loss" : "TM003 for a sound token");
  floor_.raise_over(read_.floor, Floor::everyone(now));
  if (kind() == Kind::name_in_memory)
    shared_.names->raise(session_.name, read_.floor, Floor::everyone(now), std::nullopt);
  for (const std::string& token : loaded_) session_.tokens.erase(token);
  session_.needs.reset();
  // Another client of a name may have left a mark that this one has not loaded.
  if (session_.name == 0) session_.since = now;
  finish(why);
}

void Client::acknowledge() {
  session_.needs |= seen_;
  finish(on_source_ ? Outcome::on_source : Outcome::on_replica);
}

void Client::finish(Outcome outcome) {
  constexpr std::array texts{"a Replica's answer", "the Source's answer", "no answer", "TM001", "TM002", "TM003"};
  shared_.world.say("client ", number_, " gets ", texts[static_cast<std::size_t>(outcome)]);
  ++shared_.tally[static_cast<std::size_t>(outcome)];
  outcome_ = outcome;
  stage_ = Stage::idle;
}

}  // namespace tidemark::simulation
