#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "proxy/verify/expectations.hpp"
#include "proxy/verify/pool.hpp"
#include "proxy/verify/report.hpp"
#include "proxy/verify/table.hpp"

namespace tidemark::verify {

// The simulated users. A few threads serve them all, as an application's do: each takes the user that is due next and
// makes one request for it.
class Crowd {
 public:
  struct Progress {
    Report report;
    Clock::time_point last_success;
    bool finished = false;  // the operations are done or stop() was called, and no request is in flight
  };

  Crowd(const Options& options, Table table, const std::vector<DatabaseUrl>& urls,
        const std::vector<DatabaseUrl>& write_urls);

  // Opens every connection, and gives lagging servers a while to get the table. Throws DatabaseError.
  void connect(const std::function<bool()>& interrupted);
  unsigned threads() const;
  // The body of each thread.
  void serve();
  void stop();
  Progress progress() const;

 private:
  struct User {
    unsigned id = 0;
    Random random;
    std::string identity;  // its name or token
    Expectations expectations;
    std::uint64_t generation = 0;  // of the connection that it keeps
    Clock::time_point sticky_until;
  };

  User* next_user();
  void put_back(User& user, bool succeeded);
  bool request(User& user);
  Pool::Lease lease_for(User& user, bool writing);
  void write(User& user, Connection& connection, const std::string& comment);
  void read(User& user, Connection& connection, const std::string& comment);
  void renew_token(User& user, Connection& connection, const std::string& comment) const;
  bool over() const;

  const Options options_;
  const Table table_;
  Pool pool_;
  Pool write_pool_;  // empty if pool_ takes the writes too
  std::vector<User> users_;
  Clock::time_point warm_at_;

  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  std::multimap<Clock::time_point, User*> due_;
  std::uint64_t succeeded_ = 0;
  unsigned in_flight_ = 0;
  bool stopped_ = false;
  Clock::time_point last_success_;
  Report report_;
};

}  // namespace tidemark::verify
