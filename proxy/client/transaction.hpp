#pragma once

#include <optional>

#include "proxy/server/settings.hpp"

namespace tidemark {

// A client's transaction as the client sees it, wherever it is.
struct Transaction {
  enum class Place : std::uint8_t {
    none,
    deferred,  // no server has heard of it yet
    source,
    replica,
  };

  Place place = Place::none;
  sql::TransactionModes declared = {};
  bool modes_known = true;  // false once the Source has been told things that Tidemark did not follow
  bool started = false;     // a statement has run in it
  bool failed = false;      // PostgreSQL, while deferred: a statement has failed
  bool floor_met = false;   // it counts as one read, and has been checked
  bool changed_schema = false;
  bool sets_search_path = false;  // on a Replica, by SET LOCAL
  bool in_doubt = false;          // MySQL: an error has not said whether it is open
  bool could_have_moved = false;  // it is on the Source only because reads.offload is false

  bool open() const { return place != Place::none; }
  sql::Isolation isolation(const Settings& defaults) const { return declared.isolation.value_or(defaults.isolation); }
  bool read_only(const Settings& defaults) const { return declared.read_only.value_or(defaults.read_only); }

  void defer(const sql::TransactionModes& modes) { *this = {.place = Place::deferred, .declared = modes}; }
  void end() { *this = {}; }
};

inline void overlay(sql::TransactionModes& modes, const sql::TransactionModes& later) {
  if (later.isolation) modes.isolation = later.isolation;
  if (later.read_only) modes.read_only = later.read_only;
}

// What MySQL keeps for the transaction to come.
struct NextTransaction {
  bool autocommit = true;
  std::optional<sql::TransactionModes> modes;  // from a SET TRANSACTION that the Source has not been sent
  bool set_on_source = false;                  // from one that it has
};

}  // namespace tidemark
