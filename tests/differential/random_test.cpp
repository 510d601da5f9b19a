#include <doctest/doctest.h>
#include <fmt/core.h>

#include <random>
#include <set>

#include "tests/differential/comparison.hpp"
#include "tests/differential/text.hpp"
#include "tests/support/connection.hpp"
#include "tests/support/process.hpp"

namespace tidemark::differential {
namespace {

constexpr unsigned steps_per_sequence = 80;

// In these texts {n} is a small number, {row} a row that only this client writes, and {name} a statement's name.
struct Vocabulary {
  Lines settings;
  Lines begins;
  Lines snapshot_begins;  // read-only: nothing that needs the Source may follow
  Lines reads;
  Lines prepares;
  Lines executes;
  Lines closes;
  Lines others;
  std::string reset;
};

const Lines common_reads{"SELECT * FROM items ORDER BY id", "SELECT name, made, qty / 3 FROM items WHERE id = {n}",
                         "SELECT sum(qty), count(*) FROM items", "SELECT * FROM cheap_items ORDER BY id", "SELECT 1"};
const Lines common_others{"UPDATE items SET qty = coalesce(qty, 0) + {n} WHERE id = {row}",
                          "UPDATE items SET name = 'n{n}' WHERE id = {row}",
                          "SELECT qty FROM items WHERE id = {row} FOR UPDATE",
                          "SELECT missing FROM items",
                          "SAVEPOINT p",
                          "ROLLBACK TO SAVEPOINT p"};

const Vocabulary postgres_vocabulary{
    .settings = {"SET TIME ZONE {n}", "SET LOCAL TIME ZONE -{n}", "RESET TimeZone", "SET DateStyle = German",
                 "\\run SET DateStyle = SQL, DMY | sync", "SET extra_float_digits = -{n}",
                 "SELECT set_config('app.tenant', '{n}', false)", "SELECT set_config('app.tenant', '{n}', true)",
                 "SET search_path = annex, public", "RESET search_path", "SET ROLE auditor", "RESET ROLE", "RESET ALL",
                 "SET client_encoding = LATIN1", "SET application_name = 'app{n}'; SELECT 1 / ({n} - 1)"},
    .begins = {"BEGIN", "START TRANSACTION", "BEGIN READ ONLY", "BEGIN ISOLATION LEVEL REPEATABLE READ",
               "\\run BEGIN | run SELECT sum(qty) FROM items | sync"},
    .snapshot_begins = {"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"},
    .reads = {"SELECT current_user, nullif(current_setting('app.tenant', true), ''), name FROM items WHERE id = {n}",
              "SELECT * FROM labels", "\\run SELECT price, made FROM items WHERE id = {n} | sync",
              "\\parse - SELECT name FROM items WHERE id >= $1 ORDER BY id | bind - - {n} | execute - 2 | sync"},
    .prepares = {"\\close S {name} | parse {name} SELECT made, qty + {n} FROM items WHERE id = $1 | sync",
                 "\\parse {name} SELECT label, $1::int FROM labels | describe S {name} | sync"},
    .executes = {"\\bind - {name} {n} | describe P - | execute - | sync",
                 "\\bind-binary - {name} {n} | execute - | sync | bind - {name} 1 | execute - | sync"},
    .closes = {"\\close S {name} | sync", "DEALLOCATE {name}", "DEALLOCATE ALL"},
    .others = {"CREATE TEMP TABLE labels AS SELECT 'temporary'::text AS label", "DROP TABLE pg_temp.labels",
               "SELECT 1 / (qty - qty) FROM items WHERE id = 1", "EXECUTE {name}({n})"},
    .reset = "DISCARD ALL"};

const Vocabulary mysql_vocabulary{
    .settings = {"SET time_zone = '+0{n}:00'", "SET time_zone = DEFAULT", "SET NAMES latin1", "SET NAMES utf8mb4",
                 "SET div_precision_increment = @@div_precision_increment + 1", "SET sql_select_limit = {n}",
                 "SET sql_select_limit = DEFAULT", "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT'",
                 "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT 1", "SET autocommit = 0", "SET autocommit = 1",
                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET @v = {n}",
                 "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE",
                 "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                 "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"},
    .begins = {"BEGIN", "START TRANSACTION", "START TRANSACTION WITH CONSISTENT SNAPSHOT"},
    .snapshot_begins = {"START TRANSACTION READ ONLY"},
    .reads = {R"(SELECT "name", 'a\\b', qty || 1 FROM items WHERE id = {n})", "SELECT * FROM labels",
              "SELECT CAST(name AS SIGNED) FROM items WHERE id = 1"},
    .prepares = {"\\prepare {name} SELECT made, qty + {n} FROM items WHERE id = ?",
                 "\\prepare {name} SELECT name, qty / 7 FROM items WHERE id >= ? ORDER BY id"},
    .executes = {"\\execute {name} {n}", "\\execute {name} {n} | execute-untyped {name} 1"},
    .closes = {"\\close {name}", "\\reset-statement {name}"},
    .others = {"SELECT @v + 0, name FROM items WHERE id = 1", "SELECT CAST(name AS SIGNED) FROM items; SHOW WARNINGS",
               "SHOW WARNINGS", "SELECT ROW_COUNT()", "\\ping"},
    .reset = "\\reset"};

// Writes a sequence in which no client ever waits for another's lock.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed), clients_(2 + below(2)) {}

  std::string write() {
    const unsigned stall_at = below(steps_per_sequence);
    for (unsigned i = 0; i < steps_per_sequence; ++i) {
      if (i == stall_at) text_ += "!stall\n";
      add_step(below(clients_.size()));
    }
    // Whatever a client did, its reads move again after a reset.
    for (unsigned client = 0; client < clients_.size(); ++client) {
      add(client, "ROLLBACK", "may-fail");
      add(client, words_.reset, "may-fail");
      add(client, common_reads.front(), "replica");
    }
    return text_;
  }

 private:
  struct ClientState {
    bool in_snapshot = false;
    std::set<std::string> prepared;
  };

  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  const std::string& pick(const Lines& lines) { return lines[below(lines.size())]; }

  void add_step(unsigned client) {
    ClientState& state = clients_[client];
    const auto say = [&](const Lines& lines) { add(client, pick(lines), "may-fail"); };
    name_ = fmt::format("s{}", below(2));
    const unsigned dice = below(state.in_snapshot ? 50 : 100);
    if (dice < 25) {
      say(below(2) == 0 ? common_reads : words_.reads);
    } else if (dice < 40 && state.prepared.contains(name_)) {
      say(words_.executes);
    } else if (dice < 40 || (dice >= 50 && dice < 53)) {
      say(words_.prepares);
      state.prepared.insert(name_);
    } else if (dice < 50) {
      say({"COMMIT", "ROLLBACK"});
      state.in_snapshot = false;
    } else if (dice < 70) {
      say(words_.settings);
    } else if (dice < 77) {
      say(words_.begins);
    } else if (dice < 80) {
      say(words_.snapshot_begins);
      state.in_snapshot = true;
    } else if (dice < 83 && state.prepared.erase(name_) > 0) {
      say(words_.closes);
    } else if (dice < 98) {
      say(below(3) == 0 ? words_.others : common_others);
    } else {
      say({words_.reset});
      state.prepared.clear();
    }
  }

  void add(unsigned client, const std::string& pattern, std::string_view expectation) {
    // MariaDB keeps warnings across statements that name no table, and Tidemark does not follow that.
    if (pattern == "SHOW WARNINGS" && test::database() == test::Database::mariadb) return;
    const std::string action = fmt::format(fmt::runtime(pattern), fmt::arg("n", 1 + below(5)),
                                           fmt::arg("row", client + 1), fmt::arg("name", name_));
    text_ += fmt::format("{}: {} => {}\n", static_cast<char>('a' + client), action, expectation);
  }

  const Vocabulary& words_ = test::on_postgres() ? postgres_vocabulary : mysql_vocabulary;
  std::mt19937 random_;
  std::vector<ClientState> clients_;
  std::string name_;
  std::string text_;
};

}  // namespace

TEST_CASE("random sequences") {
  const auto first = static_cast<unsigned>(std::stoul(test::environment("TIDEMARK_TEST_SEED", "1")));
  const auto count = static_cast<unsigned>(std::stoul(test::environment("TIDEMARK_TEST_SEEDS", "12")));
  // Few enough to be shared, yet one for each client, since a read-only transaction keeps its own.
  std::string text = "!set pool.replica_connections 3\n";
  for (unsigned seed = first; seed < first + count; ++seed) {
    text += fmt::format("== seed {}\n{}", seed, Generator(seed).write());
  }
  compare_with_source(parse_sequences(text));
}

}  // namespace tidemark::differential
