#pragma once

#include <bitset>
#include <iostream>
#include <random>
#include <stdexcept>

#include "routing/choice.hpp"

namespace tidemark::simulation {

using namespace routing;
using namespace std::chrono_literals;

inline constexpr std::size_t max_commits = 128;
inline constexpr std::size_t server_count = 4;

// The truth is a set of commits, each known by the order in which it was made. No position takes part in it.
using Commits = std::bitset<max_commits>;

inline bool includes(const Commits& whole, const Commits& part) { return (part & ~whole).none(); }

struct Listed {
  Commits commits;

  friend std::ostream& operator<<(std::ostream& out, const Listed& listed) {
    out << '{';
    for (std::size_t id = 0; id < max_commits; ++id) {
      if (!listed.commits[id]) continue;
      out << ' ' << id;
      const std::size_t first = id;
      while (id + 1 < max_commits && listed.commits[id + 1]) ++id;
      if (id > first) out << '-' << id;
    }
    return out << " }";
  }
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// The clock, the dice and the trace of one seed.
class World {
 public:
  World(std::uint64_t seed, bool traced) : dice_(seed), traced_(traced) {}

  // Not a std distribution, whose results differ between libraries.
  std::size_t below(std::size_t bound) { return dice_() % bound; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <typename... Parts>
  void say(const Parts&... parts) const {
    if (traced_) ((std::cout << now.time_since_epoch() / 1us << "us ") << ... << parts) << '\n';
  }

  Time now{1s};

 private:
  std::mt19937_64 dice_;
  bool traced_;
};

}  // namespace tidemark::simulation
