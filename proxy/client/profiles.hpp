#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "proxy/probe/waiting_room.hpp"
#include "proxy/server/pool.hpp"

namespace tidemark {

// What the Source tells a client that logs in.
struct Profile {
  std::shared_ptr<const NameValues> parameters;  // PostgreSQL's ParameterStatus
  Snapshot snapshot;
  Time taken;
};

// Lets clients log in without a Source connection each: those with one identity share a recent answer.
class Profiles {
 public:
  // A profile, or the error to give the client.
  using Callback = std::function<void(const Profile*, const SqlError&)>;

  explicit Profiles(Worker& worker);
  ~Profiles();

  // May call back before it returns.
  void get(const std::shared_ptr<Account>& account, Callback callback);

 private:
  class Entry;

  Worker& worker_;
  std::unordered_map<const Account*, std::unique_ptr<Entry>> entries_;
};

SqlError no_source(Worker& worker);

}  // namespace tidemark
