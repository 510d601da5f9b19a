#include "tests/simulation/database.hpp"

#include <algorithm>
#include <utility>

namespace tidemark::simulation {
namespace {

constexpr Origin errant_origin = 99;

Commits only(std::size_t id) { return Commits().set(id); }
Commits before(std::size_t id) { return ~(~Commits() << id); }

}  // namespace

Database::Database(World& world, Flavour kind) : flavour(kind), commits{{1, 1, never}}, world_(world), shipped_(1) {
  for (Server& server : servers) server = {.run = ++runs_, .logged = 1, .visible = 1, .reported = 1};
  source().writable = true;
}

std::uint64_t Database::last_number(const Commits& among, std::optional<Origin> of) const {
  for (std::size_t id = commits.size(); id-- > 0;) {
    if (among[id] && commits[id].origin == of.value_or(commits[id].origin)) return commits[id].number;
  }
  return 0;
}

std::optional<std::size_t> Database::commit() {
  if (!source().writable || commits.size() == max_commits) return std::nullopt;
  std::uint64_t number =
      1 + last_number(source().logged, flavour == Flavour::mysql ? std::optional(origin()) : std::nullopt);
  if (owns_gtid_) number += world_.below(2);  // a gap, or the number used again
  roll_back();
  const std::size_t id = commits.size();
  commits.push_back({origin(), number});
  source().logged.set(id);
  if (flavour != Flavour::postgres) shipped_.set(id);
  world_.say("commit ", id, " is ", origin(), ':', number);
  return id;
}

void Database::own_gtid() { owns_gtid_ = flavour == Flavour::mysql && source().writable; }

void Database::roll_back() {
  if (!std::exchange(owns_gtid_, false)) return;
  world_.say("an owned GTID rolls back");
  note_loss();
}

void Database::note_loss() {
  ++losses;
  last_loss = world_.now;
}

// MySQL sometimes goes out of order.
std::size_t Database::next_of(const Commits& among) {
  bool skips = flavour == Flavour::mysql && among.count() > 1 && world_.one_in(4);
  std::size_t id = 0;
  while (!among[id] || std::exchange(skips, false)) ++id;
  return id;
}

void Database::show(Server& server, const Commits& more) {
  const Commits added = more & ~server.visible;
  server.visible |= more;
  for (std::size_t id = 0; id < commits.size(); ++id) {
    if (added[id]) commits[id].first_shown = std::min(commits[id].first_shown, world_.now);
  }
}

void Database::advance(ServerIndex index) {
  Server& server = servers[index];
  if (server.run == no_run || server.paused) return;
  if (server.writable) {
    const Commits hidden = server.logged & ~server.visible;
    if (hidden.any()) show(server, only(next_of(hidden)));
    if (world_.one_in(3)) shipped_ = server.logged;
    return;
  }
  server.reported = server.visible;
  // Only MySQL goes on replicating once it has diverged.
  if (!source().writable || (has_diverged(index) && (flavour != Flavour::mysql || is_twin(index)))) return;
  server.timeline = source().timeline;
  for (std::size_t burst = 1 + world_.below(3); burst > 0 && !includes(server.logged, shipped_); --burst) {
    server.logged.set(next_of(shipped_ & ~server.logged));
    show(server, server.logged);
  }
}

void Database::stop(ServerIndex index) {
  world_.say("server ", index, " stops");
  if (index == source_index) roll_back();
  servers[index].run = no_run;
  servers[index].writable = false;
}

void Database::start(ServerIndex index, bool shipped_too) {
  Server& server = servers[index];
  server.run = ++runs_;
  Commits kept = server.logged & before(commits.size() - world_.below(std::min<std::size_t>(commits.size(), 6)));
  world_.say("server ", index, " starts as run ", server.run);
  if (index != source_index) {
    server.logged = server.visible = server.reported = kept;
    return;
  }
  if (flavour == Flavour::postgres) kept |= shipped_;
  for (std::size_t id = 0; id < commits.size(); ++id) {
    const bool replicated =
        std::ranges::any_of(servers, [&](const Server& other) { return &other != &server && other.logged[id]; });
    if (commits[id].origin != origin() || (replicated && !shipped_too))
      kept |= server.logged & (server.logged[id] ? before(id + 1) : Commits());
  }
  begin_with(kept, Commits(server.logged));
  // Nothing gives a twin away unless it is seen ahead of the Source, in an origin that the Source's position names.
  const std::uint64_t last = last_number(kept, origin());
  const bool named = last > 0 && (flavour != Flavour::mariadb || last == last_number(kept));
  for (ServerIndex other = 0; other < server_count; ++other) {
    const bool plain = servers[other].run != no_run && named && last_number(servers[other].logged, origin()) > last;
    if (is_twin(other) && !plain) rebuild(other);
  }
}

void Database::promote(ServerIndex index, bool lossless) {
  roll_back();
  Server& old = source();
  world_.say("server ", index, " is promoted");
  if (lossless) servers[index].logged = old.logged;
  // The old Source is fenced first. MySQL and MariaDB can stay up for that, read-only.
  if (flavour == Flavour::postgres || world_.one_in(2)) stop(source_index);
  old.writable = false;
  show(old, old.logged);
  old.reported = old.logged;
  source_index = index;
  if (flavour == Flavour::postgres) source().timeline = ++timelines_;
  begin_with(Commits(source().logged), old.logged);
  for (ServerIndex other = 0; other < server_count; ++other) {
    if (is_twin(other)) rebuild(other);
  }
  // Until it has written, MariaDB's position says nothing of what it wrote as an earlier Source.
  if (flavour == Flavour::mariadb && last_number(source().logged, origin()) > 0) commit();
}

void Database::begin_with(const Commits& kept, const Commits& before) {
  source().writable = true;
  source().logged = shipped_ = kept;
  source().visible &= kept;
  show(source(), kept);
  recovered_ = last_number(kept);
  if (includes(kept, before)) return;
  world_.say("the database loses ", Listed{before & ~kept});
  lost |= before & ~kept;
  note_loss();
}

void Database::rebuild(ServerIndex index) {
  servers[index] = {
      .run = ++runs_, .logged = shipped_, .visible = {}, .reported = shipped_, .timeline = source().timeline};
  show(servers[index], shipped_);
  world_.say("server ", index, " is copied anew, as run ", runs_);
}

bool Database::is_twin(ServerIndex index) const { return last_number(servers[index].logged & lost, origin()) > 0; }

Position Database::exactly(const Commits& among) const {
  std::vector<Span> spans;
  for (std::size_t id = 0; id < commits.size(); ++id) {
    if (!among[id]) continue;
    const Commit& next = commits[id];
    if (!spans.empty() && spans.back().origin == next.origin && spans.back().last + 1 == next.number) {
      ++spans.back().last;
    } else {
      spans.push_back({next.origin, next.number, next.number});
    }
  }
  return Position(std::move(spans));
}

Position Database::position(const Server& server, const Commits& among) const {
  if (flavour == Flavour::mysql) return exactly(among);
  if (flavour == Flavour::postgres) return Position::up_to(server.timeline, last_number(among));
  std::size_t last = commits.size() - 1;
  while (!among[last]) --last;
  return position_of(last);
}

Position Database::past() const {
  if (flavour == Flavour::postgres) {
    std::vector<Span> spans;
    for (Origin timeline = 1; timeline < origin(); ++timeline) spans.push_back({timeline, 1, recovered_});
    return Position(std::move(spans));
  }
  const Position others = exactly(source().logged).without_origins_of(Position::up_to(origin(), 1));
  return flavour == Flavour::mysql ? others : others.without_gaps();
}

Answer Database::answer(ServerIndex index) const {
  const Server& server = servers[index];
  Answer found;
  found.run = server.run;
  found.writable = server.writable;
  if (!server.writable) {
    found.counted = server.reported;
    found.shown = position(server, server.reported);
    // MariaDB's position names only the last writer.
    for (std::size_t id = 0; flavour == Flavour::mariadb && id < commits.size(); ++id) {
      if (commits[id].origin != found.shown.spans().front().origin) found.counted.reset(id);
    }
    if (server.errant && flavour == Flavour::mysql) found.shown.merge(Position::up_to(errant_origin, 1));
    return found;
  }
  found.logged = server.logged;
  found.visible = server.visible;
  found.counted = shipped_ | server.visible;
  found.losses = losses;
  found.reached = position(server, found.counted);
  if (owns_gtid_) {
    const std::uint64_t owned = last_number(server.logged, origin()) + 1;
    found.reached.merge(Position({{origin(), owned, owned}}));
  }
  found.shipped = flavour == Flavour::postgres ? position(server, shipped_) : found.reached;
  found.shown = position(server, server.visible);
  found.past = past();
  if (flavour == Flavour::postgres) found.began_at = Position::up_to(origin(), recovered_);

  for (std::size_t id = 0; lost.any() && id < commits.size(); ++id) {
    if (!lost[id]) continue;
    const Commit& gone = commits[id];
    const std::uint64_t claimed = flavour == Flavour::postgres ? recovered_ : last_number(server.logged, gone.origin);
    found.plainly_lost[id] = gone.number > claimed + (owns_gtid_ ? 1 : 0);
    found.ended[id] = found.plainly_lost[id] && gone.origin != origin() && claimed > 0;
  }
  return found;
}

}  // namespace tidemark::simulation
