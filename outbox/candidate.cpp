#include "outbox/candidate.hpp"

#include "outbox/publisher.hpp"
#include "proxy/config/values.hpp"
#include "proxy/observe/log.hpp"

namespace tidemark::outbox {
namespace {

constexpr auto pause_after_error = 1s;
constexpr auto housekeeping_interval = 1s;
// Counting a large backlog is costly, so housekeeping rests this many times as long as it worked.
constexpr int rest_factor = 20;
constexpr verify::Patience patient{.connect = lease};

}  // namespace

std::string explain(const std::exception& error) {
  const auto* const database = dynamic_cast<const verify::DatabaseError*>(&error);
  if (database != nullptr && database->kind == verify::DatabaseError::Kind::no_table) {
    return "the outbox table does not exist; set outbox.table, or run: tidemark relay --create-table";
  }
  // PostgreSQL's further lines quote the statement.
  const std::string_view text = config::trim(error.what());
  return std::string(text.substr(0, text.find('\n')));
}

void Candidate::run(const std::stop_token& stop) {
  do {
    if (!on_source()) continue;
    try {
      stand_by(stop);
    } catch (const std::exception& error) {
      log::warning("{}: {}", address_of(config_, server_).text(), explain(error));
      step_down();
      figures_.source_up = 0;
      pause(stop, pause_after_error);
    }
  } while (pause(stop, standby_interval / 5));
}

// A standby asks on a connection that soon gives up, in case the address has moved to another machine.
void Candidate::stand_by(const std::stop_token& stop) {
  Table table(config_, server_, impatient);
  table.check();
  const Lock lock(config_, table.connection());
  figures_.source_up = 1;
  log::info("standing by on the Source {}", address_of(config_, server_).text());
  while (on_source()) {
    if (lock.is_free(table.connection())) try_to_lead(stop, lock);
    step_down();
    if (!pause(stop, standby_interval)) return;
  }
}

void Candidate::try_to_lead(const std::stop_token& stop, const Lock& lock) {
  std::jthread housekeeper;  // declared first, so that the lock is given up without waiting for it
  Table table(config_, server_, patient);
  if (!lock.take(table.connection())) return;
  Publisher publisher(config_, table, figures_);
  figures_.leaderships_total += 1;
  figures_.leader = 1;
  log::info("took the lock, and publishes {}", config_.outbox.table);
  housekeeper = std::jthread([this](const std::stop_token& done) { keep_house(done); });
  while (on_source() && pause(stop, publisher.round())) {
  }
}

void Candidate::step_down() {
  if (figures_.leader.exchange(0) != 0) log::info("no longer has the lock, and has stopped publishing");
  figures_.backlog_events = figures_.failed_events = figures_.oldest_event_age_seconds = figures_.kafka_stalled = 0;
}

// On a connection of its own, so that no event waits for it.
void Candidate::keep_house(const std::stop_token& stop) {
  std::optional<Table> table;
  Clock::duration rest;
  do {
    rest = housekeeping_interval;
    try {
      if (!table) table.emplace(config_, server_, patient);
      const Clock::time_point began = Clock::now();
      const Table::Backlog backlog = table->backlog();
      figures_.backlog_events = backlog.events;
      figures_.failed_events = backlog.failed;
      figures_.oldest_event_age_seconds = backlog.age_seconds;
      rest = std::max(rest, rest_factor * (Clock::now() - began));
      // While rows are left to delete, that takes the place of the rest.
      const Clock::time_point next = Clock::now() + rest;
      while (!stop.stop_requested() && Clock::now() < next) {
        const std::size_t deleted = table->delete_expired();
        if (deleted == 0) break;
        figures_.deleted_total += static_cast<double>(deleted);
        pause(stop, config_.outbox.poll_interval);
      }
      rest = next - Clock::now();
    } catch (const std::exception& error) {
      log::warning("could not count the backlog or delete published rows: {}", explain(error));
      table.reset();
    }
  } while (pause(stop, rest));
}

}  // namespace tidemark::outbox
