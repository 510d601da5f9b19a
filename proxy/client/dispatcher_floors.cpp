// A session's floor: checking a token that is brought, gathering the floor before a read, and raising it afterwards.
#include <algorithm>

#include "proxy/client/dispatcher.hpp"
#include "proxy/runtime/worker.hpp"
#include "routing/hash.hpp"
#include "routing/token.hpp"

namespace tidemark {
namespace {

using routing::Floor;
using routing::Mark;

bool takes_token(const Facts& facts) {
  return std::ranges::any_of(facts.controls, [](const Control& control) {
    return control.setting == sql::Control::Setting::token && control.action == sql::Control::Action::show;
  });
}

// Everyone covers the session's own marks. Those on the Source stay all the same: a crash there is known by its run.
Floor everyone_for_token(const routing::Cluster& cluster, const Floor& own, Time now) {
  Floor floor;
  for (const Mark& mark : own.marks()) {
    if (cluster.source() && mark.run == cluster.run(*cluster.source())) floor.raise(mark);
  }
  floor.raise(Floor::everyone(now));
  return floor;
}

}  // namespace

void Dispatcher::vouch(Time now) {
  if (const std::optional<Floor>& brought = session_.unvouched()) {
    const routing::Cluster& cluster = worker_.cluster();
    if (cluster.has_lost(*brought)) {
      session_.accept_token();
      read_.floor = session_.floor_for_token();
      stored_members_.clear();
      return tell_of_loss(now);
    }
    const bool known = std::all_of(brought->marks().begin(), brought->marks().end(),
                                   [&](const Mark& mark) { return cluster.vouches_for(mark); });
    // Without a Source to ask it does no harm: only a Replica that shows it will serve.
    if (!known && cluster.source_is_probed()) {
      const Time deadline = read_.arrived + worker_.config().reads.policy.deadline;
      if (cluster.history().probed_at() >= read_.arrived) {
        session_.reject_token();
        return refuse(bad_token("is from another cluster, or from a future that this one has not reached"));
      }
      if (now >= deadline)
        return refuse({"TM001", 50001, "tidemark: the Source did not answer in time to check the token"});
      return wait(Stage::vouching, deadline, {.source_after = read_.arrived, .replicas = {}});
    }
    session_.accept_token();
  }
  if (!request_.here) return plan(now);
  if (request_.prepares || !takes_token(facts())) return answer_here();
  plan_ = {.floor = Plan::Floor::session};
  gather_floor(now);
}

std::uint64_t Dispatcher::hash_of(std::string_view name) const {
  const std::uint64_t hash = routing::stable_hash(name, routing::stable_hash(user()) + 1);
  // FNV leaves its last bytes in few bits, and both halves pick things.
  return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 ^ hash >> 32;
}

void Dispatcher::gather_floor(Time now) {
  read_.floor.clear();
  read_.habit.reset();
  read_.waiting_since.reset();
  read_.needs_source = plan_.target != Plan::Target::replica && plan_.target != Plan::Target::replica_transaction;
  stored_members_.clear();
  if (plan_.floor == Plan::Floor::none) {
    if (plan_.reason == Reason::stale_allowed) read_.habit = session_.habit;
    return choose(now);
  }

  const std::string_view name = session_.name();
  RedisFloors* const redis = worker_.redis();
  const bool stored = worker_.names() != nullptr || (redis != nullptr && redis->up());
  if (request_.here) {
    read_.floor = session_.floor_for_token();
    // A token is no weaker than the session that it is taken from.
    const bool everyone = name.empty() ? !session_.is_known(worker_.config().reads.scope) : !stored;
    if (everyone) read_.floor = everyone_for_token(worker_.cluster(), read_.floor, read_.arrived);
  } else if (plan_.floor == Plan::Floor::everyone || (!name.empty() && !stored) ||
             !session_.add_floor(worker_.config().reads.scope, read_.floor)) {
    read_.floor.raise(Floor::everyone(read_.arrived));
    ++worker_.unprobed_reads;
    return choose(now);
  }
  read_.habit = session_.habit;
  if (name.empty() || !stored) return floor_gathered(now);

  const std::uint64_t hash = hash_of(name);
  read_.habit->replica = static_cast<std::uint8_t>(1 + hash % std::max<std::size_t>(worker_.cluster().size() - 1, 1));
  if (redis == nullptr) {
    read_.habit = worker_.names()->load(hash, read_.floor).value_or(routing::Habit{read_.habit->replica});
    return floor_gathered(now);
  }
  stage_ = Stage::loading;
  redis->load(user(), name, for_this_stage([this](std::optional<RedisFloors::Members> members) {
                if (!members) worker_.metrics.store_failed();
                stored_members_ = std::move(members).value_or(RedisFloors::Members{});
                const Time loaded = net::Clock::now();
                RedisFloors::add_to(read_.floor, stored_members_, loaded);
                floor_gathered(loaded);
              }));
}

void Dispatcher::floor_gathered(Time now) {
  if (request_.here) return take_token(now);
  // A floor from elsewhere says where the session read last.
  for (const Mark& mark : read_.floor.marks()) {
    if (!mark.exact()) continue;
    for (ServerIndex server = 0; server < worker_.cluster().size(); ++server) {
      if (worker_.cluster().is_replica(server) && worker_.cluster().run(server) == mark.run) {
        read_.habit->replica = static_cast<std::uint8_t>(server);
      }
    }
  }
  choose(now);
}

std::optional<std::string> Dispatcher::token_of(const Floor& floor, Stage stage, Time since, Time now) {
  const routing::Cluster& cluster = worker_.cluster();
  if (const std::optional<Floor> placed = cluster.with_positions(floor)) return routing::encode_token(*placed);
  // A mark that is left without a position counts from when the token is brought, which is later still.
  const Time deadline = since + worker_.config().reads.policy.deadline;
  if (!cluster.source_is_probed() || now >= deadline) return routing::encode_token(floor);
  wait(stage, deadline, {.source_after = floor.latest_inexact(), .replicas = {}});
  return std::nullopt;
}

// Told once: from here on the session counts as everyone, as of now.
void Dispatcher::tell_of_loss(Time now) {
  const Mark everyone = Floor::everyone(now);
  session_.raise(read_.floor, everyone);
  if (const std::string_view name = session_.name(); !name.empty()) {
    if (routing::Names* const names = worker_.names()) names->raise(hash_of(name), read_.floor, everyone, std::nullopt);
    if (RedisFloors* const redis = worker_.redis(); redis != nullptr && redis->up())
      redis->forget(user(), name, stored_members_);
  }
  refuse({"TM002", 50002, "tidemark: a failover or crash has lost commits that this session wrote or may have read"});
}

void Dispatcher::take_token(Time now) {
  if (worker_.cluster().has_lost(read_.floor)) return tell_of_loss(now);
  const std::optional<std::string> token = token_of(read_.floor, Stage::taking_token, read_.arrived, now);
  if (!token) return;
  session_.token_taken();
  answer_here(token);
}

void Dispatcher::leave_mark(const Mark& mark) {
  // A GTID says nothing of what the session read before.
  if (mark.exact()) read_.floor.clear();
  session_.raise(read_.floor, mark);
  if (read_.habit) session_.habit = *read_.habit;
  if (session_.names_involved().empty()) return finish();

  if (routing::Names* const names = worker_.names()) {
    for (const std::string& name : session_.names_involved()) {
      const bool own = name == session_.name();
      names->raise(hash_of(name), own ? read_.floor : Floor(), mark, own ? read_.habit : std::nullopt);
    }
  }
  if (worker_.redis() == nullptr) return finish();
  unstored_.clear();
  unstored_.raise(mark);
  store(finished_);
}

// The client hears the end of the reply only after every proxy can know the floor.
void Dispatcher::store(Time now) {
  RedisFloors& redis = *worker_.redis();
  if (!redis.up()) {
    worker_.metrics.store_failed();
    return catch_up(now);
  }
  const std::optional<std::string> token = token_of(unstored_, Stage::storing, finished_, now);
  if (!token) return;
  stage_ = Stage::storing;
  stores_owed_ = session_.names_involved().size();
  store_failed_ = false;
  const auto stored = for_this_stage([this](bool done) {
    store_failed_ = store_failed_ || !done;
    if (--stores_owed_ > 0) return;
    if (!store_failed_) return finish();
    worker_.metrics.store_failed();
    catch_up(net::Clock::now());
  });
  for (const std::string& name : session_.names_involved()) {
    redis.store(user(), name, *token, name == session_.name() ? stored_members_ : RedisFloors::Members{}, stored);
  }
}

void Dispatcher::catch_up(Time now) {
  const routing::Cluster& cluster = worker_.cluster();
  routing::Demand demand{.replicas = {}, .oldest_wait = finished_, .newest_wait = finished_, .by_position = true};
  for (ServerIndex server = 0; server < cluster.size(); ++server) {
    if (cluster.shows(server, unstored_)) continue;
    if (cluster.source() == server) demand.source_shown = finished_;
    // One that has just joined is about to serve.
    const bool in_use = cluster.splits() && cluster.is_replica(server) && !cluster.has_diverged(server) &&
                        cluster.lag(server) <= worker_.config().reads.policy.max_lag;
    if (in_use) demand.replicas.set(server);
  }
  if (demand.replicas.none() && demand.source_shown == routing::never) return finish();
  const Time deadline = finished_ + worker_.config().reads.policy.deadline;
  if (now >= deadline) {
    return frontend_.hang_up(
        {std::string(outcome_unknown_state), 0,
         "tidemark: the statement ran, but Redis cannot be written and the Replicas did not catch up with it in time"});
  }
  if (cluster.history().probed_at() < finished_) demand.source_after = finished_;
  wait(Stage::catching_up, deadline, demand);
}

}  // namespace tidemark
