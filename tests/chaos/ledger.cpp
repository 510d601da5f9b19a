#include "tests/chaos/ledger.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <map>

#include "tests/support/process.hpp"

namespace tidemark::test {
namespace {

constexpr auto pause_between_entries = 30ms;
// More than any fault and reads.deadline together, and less than the drivers' own time-out.
constexpr double hang_seconds = 45;

}  // namespace

Ledger::Ledger(Connection source, const std::vector<Login>& endpoints) : writers_(endpoints.size()) {
  source.run("CREATE TABLE ledger (id serial PRIMARY KEY, port int NOT NULL, entry int NOT NULL)");
  for (std::size_t index = 0; index < endpoints.size(); ++index) {
    Writer& writer = writers_[index];
    writer.login = endpoints[index];
    writer.thread = std::jthread([&writer](const std::stop_token& stop) {
      for (; !stop.stop_requested(); sleep_for(pause_between_entries)) {
        const auto start = std::chrono::steady_clock::now();
        write_next(writer);
        writer.longest = std::max<decltype(writer.longest)>(writer.longest, std::chrono::steady_clock::now() - start);
      }
    });
  }
}

void Ledger::write_next(Writer& writer) {
  try {
    if (!writer.connection) writer.connection.emplace(writer.login);
  } catch (const std::runtime_error&) {
    return;
  }
  const Told told = write(*writer.connection, writer.login.port, writer.entries.size());
  writer.entries.push_back(told);
  if (told == Told::done) {
    ++writer.acknowledged;
  } else {
    writer.connection.reset();
  }
}

Ledger::Told Ledger::write(Connection& connection, int port, std::size_t entry) {
  const std::string insert = fmt::format("INSERT INTO ledger (port, entry) VALUES ({}, {})", port, entry);
  const bool transaction = rows_of(entry) > 1;
  if (transaction) {
    for (const std::string& sql : {std::string("BEGIN"), insert, insert}) {
      if (!connection.query(sql).ok()) return Told::failed;
    }
  }
  const Result result = connection.query(transaction ? "COMMIT" : insert);
  return result.ok() ? Told::done : result.lost_connection() ? Told::unknown : Told::failed;
}

void Ledger::wait_for_progress() const {
  for (const Writer& writer : writers_) {
    const long before = writer.acknowledged;
    wait_until("writes flow again", [&] { return writer.acknowledged > before; });
  }
}

void Ledger::audit(Connection source) {
  for (Writer& writer : writers_) {
    writer.thread = {};
    writer.connection.reset();
    std::vector<long> found(writer.entries.size());
    const Result rows = source.run(fmt::format("SELECT entry FROM ledger WHERE port = {}", writer.login.port));
    for (const Row& row : rows.rows) ++found.at(std::stoul(row[0]));

    std::map<Told, long> counts;
    for (std::size_t entry = 0; entry < found.size(); ++entry) {
      const Told told = writer.entries[entry];
      ++counts[told];
      const bool applied = told == Told::done || (told == Told::unknown && found[entry] != 0);
      if (found[entry] == (applied ? rows_of(entry) : 0)) continue;
      FAIL_CHECK(fmt::format("entry {} of {} rows was {}, and has {} rows", entry, rows_of(entry),
                             told == Told::done     ? "acknowledged"
                             : told == Told::failed ? "reported as failed"
                                                    : "left unknown",
                             found[entry]));
    }
    fmt::print("ledger: {} acknowledged, {} failed, {} unknown; the longest took {:.1f} s\n", counts[Told::done],
               counts[Told::failed], counts[Told::unknown], writer.longest.count());
    CHECK(counts[Told::done] > 0);
    CHECK(writer.longest.count() < hang_seconds);
  }
}

}  // namespace tidemark::test
