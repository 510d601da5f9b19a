#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "tests/differential/client.hpp"
#include "tests/differential/sequence.hpp"
#include "tests/support/proxy.hpp"

namespace tidemark::differential {

// What one step brought.
struct Outcome {
  Lines lines;
  std::string route;  // as the proxy reports it, if the step asks
  long moved = 0;     // statements that Replicas ran meanwhile, if the step asks
};

// Plays the steps of one sequence, over connections of its own.
class Player {
 public:
  struct Target {
    const test::Proxy* proxy = nullptr;  // null: straight to the Source
    std::function<void()> stall = {};    // given only if the Replicas are, or are to be, stalled
  };

  Player(const Sequence& sequence, Target target) : sequence_(sequence), target_(std::move(target)) {}

  // Throws if the step cannot be done, or is not answered.
  Outcome play(const Step& step);

 private:
  Outcome play_once(const Step& step);
  Outcome direct(const Step& step);
  Lines act(const Step& step);
  Lines connect(const std::string& name, std::string_view arguments);
  std::string route_of(const std::string& name);
  std::string expand(std::string_view text) const;

  const Sequence& sequence_;
  Target target_;
  std::map<std::string, std::unique_ptr<Client>> clients_;
};

}  // namespace tidemark::differential
