#pragma once

#include <stop_token>

#include "outbox/lock.hpp"
#include "outbox/metrics.hpp"
#include "outbox/source_finder.hpp"

namespace tidemark::outbox {

// The relay on one server: while that is the Source, it stands by for the lock, and publishes once it has it.
class Candidate {
 public:
  Candidate(const Config& config, const SourceFinder& finder, std::size_t server, Figures& figures)
      : config_(config), finder_(finder), server_(server), figures_(figures) {}

  void run(const std::stop_token& stop);

 private:
  bool on_source() const { return finder_.source() == server_; }
  void stand_by(const std::stop_token& stop);
  void try_to_lead(const std::stop_token& stop, const Lock& lock);
  void keep_house(const std::stop_token& stop);
  void step_down();

  const Config& config_;
  const SourceFinder& finder_;
  std::size_t server_;
  Figures& figures_;
};

// The database's message, with what to do about a missing table.
std::string explain(const std::exception& error);

}  // namespace tidemark::outbox
