#include <doctest/doctest.h>

#include <map>
#include <sstream>

#include "tests/unit/config/folder.hpp"

namespace tidemark::test {
namespace {

Exit tidemark(Command arguments, std::string_view input = "") {
  arguments.insert(arguments.begin(), tidemark_binary());
  return run(arguments, input);
}

TEST_CASE("explain gives every routing case its route") {
  const std::map<std::string, Command> dialects{{"both", {"postgres", "mysql", "mariadb"}},
                                                {"postgres", {"postgres"}},
                                                {"mysql", {"mysql", "mariadb"}},
                                                {"mariadb", {"mariadb"}}};
  std::istringstream lines(read_file(source_path("tests/unit/sql/routing-cases.tsv")));
  int cases = 0;
  for (std::string group, route, text; lines >> group;) {
    if (group.starts_with('#') && std::getline(lines, text)) continue;
    std::getline(lines >> route >> std::ws, text);
    for (const std::string& dialect : dialects.at(group)) {
      INFO(dialect, ": ", text);
      const Exit exit = tidemark({"explain", "--dialect", dialect, text});
      CHECK(exit.code == 0);
      CHECK(exit.out.substr(0, exit.out.find('\n')) == route);
    }
    ++cases;
  }
  CHECK(cases > 100);
}

TEST_CASE("explain gives the reason, and follows the file's routing without needing its secrets") {
  const ConfigFolder folder;
  const std::string file = folder.write(
      "t.yaml", "source: postgres://a:${TEST_UNSET}@db1\nrouting: {source_tables: jobs, replica_functions: slugify}");
  const auto explain = [&](const std::string& text) {
    return tidemark({"explain", "--dialect", "Postgres", "--config", file, text}).out;
  };
  CHECK(explain("-- a comment\nSELECT slugify(a) FROM outbox") == "replica\nplain_read: it is a plain read\n");
  CHECK(explain("SELECT a FROM jobs").starts_with("source\nsource_table: "));
  CHECK(explain("SELECT other(a) FROM t").starts_with("source\nfunction: "));
  CHECK(explain("SELECT a FROM t /*tidemark_read='source'*/").starts_with("source\nforced: "));
  CHECK(explain("BEGIN READ ONLY").starts_with("replica\nread_only_transaction: "));
}

TEST_CASE("explain reads standard input") {
  CHECK(tidemark({"explain", "--dialect", "mysql"}, "\xef\xbb\xbfSELECT a\r\nFROM t;\r\n").out.starts_with("replica"));
  CHECK(tidemark({"explain", "--dialect", "mysql", "-"}, "DELETE FROM t").out == "source\nwrite: it writes\n");
}

TEST_CASE("--help and --version succeed") {
  CHECK(output_of({tidemark_binary(), "--version"}).starts_with("tidemark "));
  CHECK(contains(output_of({tidemark_binary(), "--help"}), "explain"));
  CHECK(contains(output_of({tidemark_binary(), "run", "--help"}), "--replica"));
}

TEST_CASE("bad usage exits with 2 and one line, which holds no password") {
  const ConfigFolder folder;
  const std::string url = "postgres://app:hunter2@/shop?host=" + folder.path("none");
  for (const auto& mistake : std::initializer_list<std::pair<Command, std::string>>{
           {{}, "give a command"},
           {{"serve"}, "unknown command"},
           {{"run"}, "give --source URL or --config FILE"},
           {{"run", url}, "an argument too many"},
           {{"run", "--password=hunter2"}, "unknown option --password;"},
           {{"run", "--config", folder.path("absent.yaml")}, "absent.yaml: No such file"},
           {{"run", "--config", url}, "not a URL"},
           {{"run", "--source", url, "--source", url}, "--source"},
           {{"run", "--source", url, "--replica", "db2", "--replica", "db2"}, "--replica: replicas 'db2': "},
           {{"run", "--source", url, "--scope", "all"}, "expected one of everyone, connection"},
           {{"run", "--source", url, "--threads", "0"}, "--threads: threads '0': expected a whole number"},
           {{"run", "--source", url, "--set", "reads.wiat=1s"}, "did you mean `reads.wait`?"},
           {{"run", "--source", url, "--set", "probes.password:hunter2"}, "expected key=value"},
           {{"explain", "SELECT 1"}, "--dialect is required"},
           {{"explain", "--dialect", "oracle", "SELECT 1"}, "expected one of mysql"},
           {{"explain", "--dialect", "mysql"}, "give a statement"},
           {{"verify", url, "--duration", "5"}, "--duration: expected a time"},
           {{"verify", url, "--users", url}, "--users"},
           {{"verify", url, "--operations", "-1"}, "--operations"}}) {
    const Exit exit = tidemark(mistake.first);
    INFO(mistake.second, " in ", exit.err);
    CHECK(exit.code == 2);
    CHECK(contains(exit.err, mistake.second));
    CHECK(exit.err.find('\n') == exit.err.size() - 1);
    CHECK_FALSE(contains(exit.err, "hunter2"));
  }
}

}  // namespace
}  // namespace tidemark::test
