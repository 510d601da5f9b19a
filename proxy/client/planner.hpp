#pragma once

#include "proxy/client/request.hpp"
#include "proxy/client/source_state.hpp"
#include "proxy/client/transaction.hpp"
#include "proxy/config/config.hpp"

namespace tidemark {

enum class ReadMode : std::uint8_t { normal, source, stale, stale_once };

struct Plan {
  enum class Target : std::uint8_t {
    source,
    beside_transaction,  // MySQL: the Source, while the client's transaction is not there
    replica,
    replica_transaction,  // a Replica, where the transaction then stays
    own_replica,          // where its transaction is
    refuse_needs_source,
    refuse_write,
    capture_first,  // the Source must be asked about the session
    catalog_first,
  };
  enum class Floor : std::uint8_t { none, session, everyone };

  Target target = Target::source;
  Reason reason = Reason::not_understood;
  Floor floor = Floor::none;
  std::vector<std::string> check_tables = {};  // for capture_first
};

// Decides what kind of server a request needs, and what that server must show. It changes nothing but what is known.
struct Planner {
  const Config::Reads& config;
  const Request& request;
  Texts& texts;
  const Transaction& transaction;
  const NextTransaction& next;
  SourceState& state;
  Catalog& catalog;
  CustomSettings& custom_settings;
  ReadMode mode;
  bool splits;       // any read can go to a Replica at all
  bool may_inquire;  // false once a capture has failed, or the catalog has taken too long
  Time now;

  Plan plan() const;
  // Whether a BEGIN, or the like, can be answered without a server.
  static bool can_defer(const Facts& facts, const Transaction& transaction, const NextTransaction& next,
                        const SourceState& state);

 private:
  const Facts& facts() const { return *request.facts; }
  bool is_postgres() const { return state.settings()->syntax.dialect == sql::Dialect::postgres; }
  bool in_transaction() const;
  bool opens_cursor() const;
  std::optional<Reason> plainly_source() const;
  std::optional<Plan> object_to_objects(sql::Traits& traits) const;
  Plan inquire(Plan::Target target, std::vector<std::string> tables = {}) const;
  Plan plan_read() const;
  Plan plan_in_replica_transaction() const;
  Plan on_source(Reason reason) const;
  Plan on_replica(Plan::Target target, Reason reason, Plan::Floor floor) const;
};

}  // namespace tidemark
