// What probes tell, and where a read goes because of it.
#include "routing/choice.hpp"
#include "tests/unit/routing/support.hpp"

namespace tidemark::routing {
namespace {

using namespace std::chrono_literals;
using Action = Choice::Action;

// Server N has run 10 + N, and server 0 is the Source. All show 5.
struct Servers {
  Servers() {
    for (ServerIndex server = 0; server < 3; ++server) cluster.server_is_up(server, 10 + server, server == 0, true);
    source(0, up_to(5));
    replicas(0, up_to(5));
  }

  void source(int time, const Position& position) {
    cluster.source_reached(at(time), position, position);
    cluster.server_showed(*cluster.source(), at(time), position);
  }

  void replicas(int time, const Position& position) {
    for (const ServerIndex server : {1U, 2U}) cluster.server_showed(server, at(time), position);
  }

  void promote_first(int time, const Position& kept) {
    cluster.server_is_down(0);
    cluster.server_is_up(1, 11, true, true);
    cluster.source_inherited(kept);
    source(time, kept);
  }

  void restart_source(int time, const Position& kept) {
    cluster.server_is_up(0, 20, true, true);
    source(time, kept);
  }

  void arrive(int time, const std::vector<Mark>& marks) {
    read = {};
    read.arrived = at(time);
    read.floor = floor_of(marks);
  }

  Choice choice(int time, std::size_t turn = 1) { return choose(cluster, policy, read, at(time), turn); }

  std::optional<ServerIndex> server(int time, std::size_t turn = 1) {
    const Choice made = choice(time, turn);
    return made.action == Action::run ? std::optional(made.server) : std::nullopt;
  }

  bool lost(const Mark& mark) const { return cluster.has_lost(floor_of({mark})); }

  Cluster cluster{3, 10s};
  Policy policy;
  Read read;
};

}  // namespace

TEST_CASE_FIXTURE(Servers, "a Replica is next to show the oldest position that it lacks") {
  CHECK(cluster.next_to_show(1).empty());
  source(1, up_to(7));
  source(2, up_to(9));
  CHECK(cluster.next_to_show(1).without_gaps() == up_to(7));
  replicas(3, up_to(8));
  CHECK(cluster.next_to_show(1).without_gaps() == up_to(9));
}

TEST_CASE_FIXTURE(Servers, "a session keeps its Replica, and others take the least busy or take turns") {
  arrive(1, {});
  CHECK(server(1, 0) != server(1, 1));
  cluster.read_started(2);
  CHECK(server(1, 0) == 1);
  CHECK(server(1, 1) == 1);
  read.habit = Habit{2};
  CHECK(server(1) == 2);
}

TEST_CASE_FIXTURE(Servers, "a mark binds every run but its own") {
  source(2, up_to(9));
  arrive(3, {{12, at(1), {}}});
  CHECK(server(3) == 2);
  cluster.server_is_up(2, 22, false, true);
  replicas(3, up_to(5));
  CHECK(choice(3).action == Action::wait);
}

TEST_CASE_FIXTURE(Servers, "a write's GTID needs no probe of the Source") {
  arrive(2, {{10, at(1), up_to(6)}});
  CHECK(choice(2).demand.replicas == ServerSet(0b110));
  CHECK(choice(2).demand.source_after == never);
  cluster.server_showed(2, at(2), up_to(6));
  CHECK(server(3) == 2);
}

TEST_CASE_FIXTURE(Servers, "a position that no Replica will show is met by its time") {
  policy.wait = 0ms;
  arrive(2, {{10, at(2), up_to(6, 7)}});
  replicas(2, up_to(5));
  CHECK(choice(3).demand.source_after == at(2));
  source(3, up_to(5));
  CHECK(server(4) == 1);
}

TEST_CASE_FIXTURE(Servers, "the wait starts with the Source's answer, and ends as the policy says") {
  arrive(1, {Floor::everyone(at(1))});
  CHECK(choice(1).demand.source_after == at(1));
  source(100, up_to(6));
  replicas(100, up_to(5));
  CHECK(choice(100).until == at(150));
  CHECK(server(150) == 0);
  CHECK(choice(150).diverted == Reason::lag);
  policy.on_timeout = OnTimeout::fail;
  CHECK(choice(150).action == Action::fail);
}

TEST_CASE_FIXTURE(Servers, "a read runs early only while the Source is quiet, and counts only if it stays so") {
  const auto arrive_early = [&](int time) {
    arrive(time, {Floor::everyone(at(time))});
    read.may_run_early = true;
    return choice(time);
  };
  CHECK(arrive_early(1).action == Action::wait);
  for (int time = 1; time <= 20; ++time) source(time, up_to(5));
  const Choice early = arrive_early(21);
  REQUIRE(early.early);

  const auto confirmation = [&] { return confirm(cluster, read, early.server, early.early.value_or(0)); };
  CHECK(confirmation() == Confirmation::pending);
  SUBCASE("the Source has not moved") {
    source(22, up_to(5));
    CHECK(confirmation() == Confirmation::confirmed);
  }
  SUBCASE("it has, though the Replica has followed by now") {
    source(22, up_to(6));
    CHECK(arrive_early(23).action == Action::wait);
    replicas(22, up_to(6));
    CHECK(confirmation() == Confirmation::refuted);
    CHECK(arrive_early(23).early);
  }
  SUBCASE("it has restarted") {
    restart_source(22, up_to(5));
    CHECK(confirmation() == Confirmation::refuted);
  }
}

TEST_CASE_FIXTURE(Servers, "a wait of zero lets the Replicas answer once") {
  policy.wait = 0ms;
  source(1, up_to(6));
  arrive(2, {{10, at(1), {}}});
  CHECK(choice(2).action == Action::wait);
  replicas(2, up_to(5));
  CHECK(server(2) == 0);
}

TEST_CASE_FIXTURE(Servers, "a hopeless wait is skipped, until a session has been redirected too often") {
  source(1, up_to(6));
  replicas(200, up_to(5));
  arrive(300, {{10, at(1), {}}});
  CHECK(choice(300).action == Action::wait);  // that lag is old news
  arrive(200, {{10, at(1), {}}});
  read.habit = Habit{1};
  for (int count = 0; count < Habit::redirects_before_rejoin; ++count) {
    REQUIRE(server(200) == 0);
    read.habit->note(0, true, read.rejoins());
  }
  CHECK(choice(200).until == at(700));
  read.habit->note(0, true, read.rejoins());
  CHECK(server(200) == 0);
  CHECK(read.habit->replica == 1);
}

TEST_CASE_FIXTURE(Servers, "a Replica past max_lag serves no one, and under fail neither does the Source") {
  source(1, up_to(6));
  replicas(20'000, up_to(5));
  arrive(20'000, {});
  CHECK(choice(20'000).diverted == Reason::no_replica);
  policy.on_timeout = OnTimeout::fail;
  CHECK(choice(20'000).action == Action::wait);
  replicas(20'001, up_to(6));
  CHECK(server(20'001) == 1);
}

TEST_CASE_FIXTURE(Servers, "a Replica that joins must first catch up") {
  source(1, up_to(9));
  cluster.server_is_up(1, 21, false, true);
  cluster.server_showed(1, at(2), up_to(5));
  CHECK_FALSE(cluster.serves(1));
  cluster.server_showed(1, at(3), up_to(9));
  CHECK(cluster.serves(1));
}

TEST_CASE_FIXTURE(Servers, "a read for the Source waits until it shows what a Replica did, up to the deadline") {
  arrive(2, {{11, at(1), {}}});
  read.needs_source = true;
  cluster.source_reached(at(2), up_to(6), up_to(6));
  CHECK(choice(3).demand.source_shown == at(1));
  CHECK(choice(10'002).action == Action::fail);
  SUBCASE("by proof") { cluster.source_caught_up_to(at(1)); }
  SUBCASE("or because no read goes elsewhere") { cluster.server_is_up(0, 10, true, false); }
  CHECK(server(4) == 0);
}

TEST_CASE_FIXTURE(Servers, "an unfit Source takes the Replicas out of service") {
  cluster.server_is_up(0, 10, true, false);
  CHECK_FALSE(cluster.serves(1));
}

TEST_CASE_FIXTURE(Servers, "two writable servers make no Source, unless they are one") {
  cluster.server_is_up(1, 10, true, true);
  CHECK(cluster.source() == 0);
  cluster.server_is_up(1, 11, true, true);
  CHECK_FALSE(cluster.source());
}

TEST_CASE_FIXTURE(Servers, "Replicas go on without a Source, and are measured anew against the next") {
  cluster.server_is_down(0);
  CHECK(cluster.serves(2));
  cluster.server_is_up(1, 11, true, true);
  CHECK_FALSE(cluster.serves(2));
  promote_first(1, up_to(7));
  CHECK_FALSE(cluster.serves(2));
}

TEST_CASE_FIXTURE(Servers, "a Replica that is ahead has diverged only if later probes of the Source say so") {
  cluster.server_showed(2, at(1), up_to(7));
  source(1, up_to(6));
  CHECK(cluster.serves(2));
  source(2, up_to(6));
  CHECK(cluster.has_diverged(2));
  source(3, up_to(9));
  CHECK_FALSE(cluster.serves(2));
}

TEST_CASE_FIXTURE(Servers, "a Replica that holds lost commits is neither used nor trusted from the first probe") {
  cluster.server_showed(2, at(1), up_to(7));
  promote_first(2, up_to(5));
  CHECK_FALSE(cluster.serves(2));
  CHECK(lost({12, at(1), up_to(7)}));
}

TEST_CASE_FIXTURE(Servers, "a failover's loss is told to the floors that can hold it") {
  source(10, up_to(5));
  source(20, up_to(8));
  promote_first(30, up_to(5));
  CHECK(lost({10, at(15), {}}));
  CHECK(lost({10, at(30), up_to(8)}));
  CHECK_FALSE(lost({10, at(5), {}}));
  CHECK_FALSE(lost({10, at(15), up_to(5)}));
  CHECK_FALSE(lost({12, at(15), {}}));  // that Replica never had them
  CHECK_FALSE(lost({22, at(35), {}}));
  CHECK_FALSE(lost({10, at(35), up_to(8)}));  // until the next probe
  CHECK_FALSE(lost(Floor::everyone(at(15))));
  CHECK(cluster.vouches_for({12, at(30), up_to(8)}));
  CHECK_FALSE(cluster.vouches_for({12, at(30), up_to(8, 2)}));
  cluster.server_is_down(1);
  CHECK_FALSE(lost({11, at(15), {}}));  // nor had the one that was promoted
}

TEST_CASE_FIXTURE(Servers, "a crash's loss is told after its numbers are used again") {
  restart_source(10, up_to(5));
  source(20, up_to(9));
  CHECK(lost({10, at(30), up_to(6)}));
  CHECK_FALSE(lost({20, at(30), up_to(6)}));
}

TEST_CASE_FIXTURE(Servers, "a crash's loss is told to the readers of a Replica that kept the commits") {
  source(1, up_to(8));
  cluster.server_showed(2, at(2), up_to(8));
  restart_source(10, up_to(5));
  source(11, up_to(5));
  source(12, up_to(5));
  CHECK(lost({12, at(3), {}}));
  CHECK_FALSE(lost({11, at(3), {}}));
}

TEST_CASE_FIXTURE(Servers, "history starts anew with each run of the Source") {
  restart_source(10, up_to(7));
  CHECK(cluster.history().caught_up_to(up_to(5)) == never);
}

TEST_CASE_FIXTURE(Servers, "a token that is taken after a change of Source tells of no loss") {
  SUBCASE("a restart") {
    restart_source(10, up_to(5));
    source(20, up_to(9));
    CHECK_FALSE(cluster.has_lost(cluster.with_positions(floor_of({{10, at(15), {}}})).value()));
  }
  SUBCASE("a switchover, after which the old Source served reads") {
    promote_first(10, up_to(5));
    source(20, Position({{1, 1, 5}, {2, 1, 3}}));
    CHECK_FALSE(lost({10, at(15), up_to(3, 2)}));
  }
}

TEST_CASE_FIXTURE(Servers, "a mark gets the position of the first probe after it, and keeps its run") {
  CHECK_FALSE(cluster.with_positions(floor_of({{11, at(1), {}}})));
  source(2, up_to(6));
  source(3, up_to(7));
  CHECK(cluster.with_positions(floor_of({{11, at(1), {}}, {10, at(1), up_to(4)}, {12, at(3), up_to(9)}}))
            .value()
            .marks() == std::vector<Mark>{{11, at(1), up_to(6)}, {10, at(1), up_to(4)}, {12, at(3), up_to(7)}});
}

TEST_CASE("history drops what was rolled back, and counts lag only for what was shipped") {
  History history;
  history.record(at(1), up_to(5), up_to(5));
  history.record(at(2), Position({{1, 1, 5}, {2, 1, 1}}), up_to(5));
  history.record(at(3), up_to(6), up_to(5));
  CHECK(*history.reached_after(at(2)) == up_to(6));
  CHECK(history.unshipped_since() == at(3));
  CHECK_FALSE(history.behind_since(up_to(5)));
  history.record(at(4), up_to(6), up_to(6));
  CHECK(history.behind_since(up_to(5)) == at(4));
}

TEST_CASE("a long history is thinned, and errs only towards waiting") {
  constexpr int probes = 3 * History::max_entries;
  History history;
  const auto reached = [](int time) { return up_to(static_cast<std::uint64_t>(time)); };
  for (int time = 1; time <= probes; ++time) history.record(at(time), reached(time), reached(time));
  CHECK(*history.reached_after(at(1)) != reached(1));
  for (int time = 200; time <= probes; time += 37) {
    CHECK(history.reached_after(at(time))->covers(reached(time)));
    CHECK(history.caught_up_to(reached(time)) <= at(time));
    CHECK(history.caught_up_to(reached(time)) >= at(time - (probes - time) / 20));
  }
}

}  // namespace tidemark::routing
