#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

// `tidemark verify`: checks read-your-writes and monotonic reads at any endpoints, as an ordinary client.
namespace tidemark::verify {

// How a simulated user tells the endpoints whose request this is.
enum class Session : std::uint8_t {
  none,        // it does not: each request takes a random connection
  connection,  // it keeps to one connection
  name,        // by a name
  token,       // it brings its token, and takes a new one after each request
  sticky,      // it reads at the write URLs for a while after each write
};

struct Options {
  std::vector<std::string> urls;        // URL...: mysql:// or postgres://; they take the writes too, but for:
  std::vector<std::string> write_urls;  // --write-url (repeatable): writes go here, reads to the others

  std::uint64_t operations = 20'000;      // --operations: stop after this many; 0 for no limit
  std::chrono::microseconds duration{0};  // --duration: stop after this long, if that is sooner; 0 for no limit
  std::chrono::microseconds warm_up{0};   // --warm-up: reads this early are checked, but left out of the shares
  unsigned users = 8;                     // --users
  unsigned connections = 16;              // --connections: to each URL; up to half as many requests are in flight
  double write_share = 0.2;               // --write-share: of requests, at least 0 and under 1
  std::chrono::microseconds think{0};     // --think: a user's mean pause between requests
  std::uint64_t seed = 1;                 // --seed
  bool prepared = false;                  // --prepared: prepared statements in place of text

  Session session = Session::none;  // --session none|connection|name|token|sticky
  bool by_set = false;              // --by-set: give the name or token by SET, not in a comment
  std::chrono::microseconds sticky_time = std::chrono::seconds(2);  // --sticky-time

  bool json = false;  // --json: print the report as JSON
};

// Prints the report. Returns the exit status: 0 if clean, 1 on a violation, 2 if the check could not run.
int run(const Options& options);

}  // namespace tidemark::verify
