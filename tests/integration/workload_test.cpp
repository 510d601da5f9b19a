#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

constexpr int sysbench_rows = 2000;

std::string sysbench(const Login& login, const Command& arguments) {
  const std::string driver = by_dialect("pgsql", "mysql");
  Command command{"sysbench",
                  "--db-driver=" + driver,
                  fmt::format("--{}-host=127.0.0.1", driver),
                  fmt::format("--{}-port={}", driver, login.port),
                  fmt::format("--{}-user={}", driver, login.user),
                  fmt::format("--{}-password={}", driver, login.password),
                  fmt::format("--{}-db={}", driver, login.database),
                  fmt::format("--table-size={}", sysbench_rows),
                  "--rand-type=uniform",
                  "--threads=4",
                  "--time=0"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return output_of(command);
}

void pgbench(const Login& login, Command arguments) {
  arguments.insert(arguments.begin(), cluster().setting("BIN") + "/pgbench");
  arguments.push_back(login.url());
  output_of(arguments);
}

long on_replicas(const Proxy& proxy) { return proxy.statements({{"role", "replica"}}); }

}  // namespace

TEST_CASE_FIXTURE(Scenario, "sysbench runs cleanly in text and prepared modes") {
  source.run("DROP TABLE IF EXISTS sbtest1");
  const Proxy proxy(reads(each_scope(), replicas_only));
  sysbench(proxy.login(), {"oltp_read_write", "prepare"});
  cluster().wait_caught_up();
  for (const std::string mode : {"--db-ps-mode=disable", "--db-ps-mode=auto"}) {
    CAPTURE(mode);
    sysbench(proxy.login(), {mode, "--events=200", "oltp_read_write", "run"});
    CHECK(source.number("SELECT count(*) FROM sbtest1") == sysbench_rows);

    const long before = on_replicas(proxy);
    sysbench(proxy.login(), {mode, "--events=1000", "oltp_point_select", "run"});
    CHECK(on_replicas(proxy) - before >= 900);
  }
}

TEST_CASE_FIXTURE(Scenario, "pgbench runs cleanly in every mode, and its balances add up" * only_on("postgres")) {
  const Proxy proxy(reads(each_scope(), replicas_only));
  pgbench(proxy.login(), {"--initialize", "--quiet"});
  Connection client = proxy.connect();
  long transactions = 0;
  for (const std::string mode : {"--protocol=simple", "--protocol=extended", "--protocol=prepared"}) {
    CAPTURE(mode);
    pgbench(proxy.login(), {mode, "--no-vacuum", "--client=4", "--transactions=100"});
    CHECK(source.number("SELECT count(*) FROM pgbench_history") == (transactions += 400));
    const long moved = source.number("SELECT sum(delta) FROM pgbench_history");
    cluster().wait_caught_up();
    CHECK(client.number("SELECT sum(abalance) FROM pgbench_accounts") == moved);
    CHECK(client.number("SELECT sum(tbalance) FROM pgbench_tellers") == moved);
    CHECK(client.number("SELECT sum(bbalance) FROM pgbench_branches") == moved);

    const long before = on_replicas(proxy);
    pgbench(proxy.login(), {mode, "--no-vacuum", "--client=4", "--transactions=250", "--select-only"});
    CHECK(on_replicas(proxy) - before >= 900);
  }
}

}  // namespace tidemark::test
