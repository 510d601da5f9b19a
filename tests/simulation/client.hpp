#pragma once

#include <set>
#include <string>

#include "routing/names.hpp"
#include "tests/simulation/proxy.hpp"

namespace tidemark::simulation {

enum class Kind : std::uint8_t { everyone, connection, name_in_memory, name_in_redis, token };
enum class Statement : std::uint8_t { read, source_read, write };
enum class Outcome : std::uint8_t { on_replica, on_source, dropped, tm001, tm002, tm003, count };

using Tally = std::array<std::size_t, static_cast<std::size_t>(Outcome::count)>;

// A person or a job. Several clients can share one that has a name.
struct Session {
  Kind kind = Kind::everyone;
  std::uint64_t name = 0;
  Commits needs = {};                 // the truth: what it has written and read
  Time since = never;                 // when it last started anew
  std::set<std::string> tokens = {};  // in Redis, or the one in its cookie
};

// What all clients use.
struct Shared {
  World& world;
  Database& database;
  Policy policy;
  std::optional<Names> names;
  Tally& tally;
};

// Sends one statement at a time, takes it through the stages of proxy/client/dispatcher*.cpp, and checks the promise.
class Client {
 public:
  Client(Shared& shared, Session& session, std::size_t number) : shared_(shared), session_(session), number_(number) {}

  void send(Statement statement, Proxy& proxy);
  void advance();
  void lose(const Proxy& proxy);

  bool idle() const { return stage_ == Stage::idle; }
  Kind kind() const { return session_.kind; }
  Outcome outcome() const { return outcome_; }
  void add_demand(const Proxy& proxy, Demand& demand) const {
    if (&proxy == proxy_ && !idle()) demand.add(demand_);
  }

 private:
  enum class Stage : std::uint8_t { idle, vouching, choosing, running, confirming, committing, replying, placing };

  void load_tokens();
  void vouch();
  void gather_floor();
  void choose();
  void run();
  void confirm();
  void check_seen();
  void await_commit();
  void leave_mark();
  void place();
  void start_anew(Outcome why);
  void acknowledge();
  void finish(Outcome outcome);
  bool past_deadline(Time since) const { return shared_.world.now >= since + shared_.policy.deadline; }

  Shared& shared_;
  Session& session_;
  std::size_t number_;
  Proxy* proxy_ = nullptr;
  Stage stage_ = Stage::idle;
  Statement statement_ = Statement::read;
  Outcome outcome_ = Outcome::dropped;

  Floor floor_;  // the connection's, or what tokens brought
  std::set<std::string> loaded_;
  Habit habit_;
  Read read_;
  Demand demand_;
  ServerIndex server_ = 0;
  RunId run_ = no_run;
  bool on_source_ = false;
  std::optional<std::uint64_t> early_;
  std::size_t commit_ = 0;
  Time finished_;

  Commits needs_;  // when the statement was sent
  Time since_;
  Commits proved_lost_;
  Commits seen_;
};

}  // namespace tidemark::simulation
