#include <libpq-fe.h>
#include <mysql.h>

#include <algorithm>
#include <memory>

#include "tests/integration/scenario.hpp"

namespace tidemark::test {
namespace {

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

PgResult next_result(PGconn* connection) { return {PQgetResult(connection), PQclear}; }

// Calls `on_row` with the server's port for each row, and reads no further until it returns.
void stream(Connection& client, const std::string& sql, const std::function<void(int)>& on_row) {
  if (PGconn* connection = client.libpq()) {
    REQUIRE(PQsendQuery(connection, sql.c_str()) == 1);
    PQsetSingleRowMode(connection);
    while (const PgResult result = next_result(connection)) {
      if (PQntuples(result.get()) == 1) on_row(std::stoi(PQgetvalue(result.get(), 0, 0)));
    }
    return;
  }
  REQUIRE(mysql_query(client.libmariadb(), sql.c_str()) == 0);
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> rows(mysql_use_result(client.libmariadb()),
                                                                      mysql_free_result);
  while (MYSQL_ROW row = mysql_fetch_row(rows.get())) on_row(std::stoi(row[0]));
}

// libpq's pipeline mode, with which nothing is read until it is asked for.
class Pipeline {
 public:
  explicit Pipeline(Connection& client) : connection_(client.libpq()) { REQUIRE(PQenterPipelineMode(connection_)); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { PQexitPipelineMode(connection_); }

  void send(const std::string& sql) {
    REQUIRE(PQsendQueryParams(connection_, sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0));
  }
  void sync() { REQUIRE(PQpipelineSync(connection_)); }
  void flush() {
    REQUIRE(PQsendFlushRequest(connection_));
    REQUIRE(PQflush(connection_) == 0);
  }

  PgResult expect(ExecStatusType status) {
    wait_until("the next reply arrives",
               [&] { return PQconsumeInput(connection_) == 0 || PQisBusy(connection_) == 0; });
    PgResult result = next_result(connection_);
    INFO(std::string(PQresultErrorMessage(result.get())));
    REQUIRE(PQresultStatus(result.get()) == status);
    if (status != PGRES_PIPELINE_SYNC) REQUIRE(next_result(connection_) == nullptr);
    return result;
  }

  Reading expect_reading() {
    const PgResult rows = expect(PGRES_TUPLES_OK);
    REQUIRE(PQntuples(rows.get()) == 1);
    Result result;
    result.rows = {{PQgetvalue(rows.get(), 0, 0), PQgetvalue(rows.get(), 0, 1)}};
    return Reading(result);
  }

 private:
  PGconn* connection_;
};

}  // namespace

TEST_CASE_FIXTURE(Scenario, "text and prepared reads run on Replicas and see the write before them") {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  const std::string prepared_read = fmt::format("SELECT n, {} FROM counter WHERE id = ?", port_expression());
  for (long n = 1; n <= 100; ++n) {
    const Result written = n % 4 < 2 ? client.query(increment)
                                     : client.execute("UPDATE counter SET n = ? WHERE id = 1", {std::to_string(n)});
    REQUIRE(written.affected == 1);
    const Reading reading(n % 2 == 0 ? client.query(read_sql()) : client.execute(prepared_read, {"1"}));
    REQUIRE(reading.n == n);
    REQUIRE(reading.on_replica());
  }
}

TEST_CASE_FIXTURE(Scenario, "a prepared read is routed anew at each execution") {
  const Proxy proxy(reads(each_scope(), long_limits));
  Connection client = proxy.connect();
  const std::string sql = fmt::format("SELECT n, {} FROM counter WHERE id = ?", port_expression());
  long n = 0;
  for (const Server current : {Server::replica1, Server::source, Server::replica2}) {
    cluster().pause_replicas();
    client.run(increment);
    ++n;
    if (current != Server::source) cluster().resume(current);
    wait_until("the one current server answers", [&] {
      const Reading reading(client.execute(sql, {"1"}));
      REQUIRE(reading.n == n);
      return reading.server == current;
    });
  }
}

TEST_CASE_FIXTURE(Scenario, "rows and errors are those of the Source") {
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  for (const std::string sql :
       {"SELECT id, NULL AS nothing, '' AS blank, 'h\u00e9' AS word FROM counter ORDER BY id",
        "SELECT id FROM counter WHERE id = 3", "SELECT repeat('x', 70000) AS wide FROM counter",
        "SELECT missing FROM counter", "SELECT FROM WHERE", "INSERT INTO counter VALUES (1, 1)"}) {
    CAPTURE(sql);
    CHECK(client.query(sql) == source.query(sql));
    CHECK(client.execute(sql) == source.execute(sql));
  }
  CHECK(read(client).on_replica());
}

TEST_CASE_FIXTURE(Scenario, "a large result for a slow reader streams through in bounded memory") {
  constexpr long side = 400;  // the result has side * side rows of 1 kB
  constexpr long allowed_growth_kib = 32L * 1024;
  std::string rows = "(3, 0)";
  for (long id = 4; id <= side; ++id) rows += fmt::format(", ({}, 0)", id);
  source.run("INSERT INTO counter VALUES " + rows);
  const Proxy proxy(reads("everyone", replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);

  const long before = proxy.resident_kib();
  long peak = before;
  long count = 0;
  stream(client, fmt::format("SELECT {}, repeat('x', 1000) FROM counter a, counter b", port_expression()),
         [&](int port) {
           if (count++ % (side * side / 4) != 0) return;
           CHECK(port != cluster().port(Server::source));
           sleep_for(2 * a_while);
           peak = std::max(peak, proxy.resident_kib());
           Connection bystander = proxy.connect();
           CHECK(read(bystander).n == 0);
         });
  CHECK(count == side * side);
  CHECK(peak - before < allowed_growth_kib);
  CHECK(read(client).on_replica());
}

TEST_CASE_FIXTURE(Scenario, "pipeline: batches sent at once are answered in order" * only_on("postgres")) {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  constexpr long rounds = 30;
  Pipeline pipeline(client);
  for (long n = 1; n <= rounds; ++n) {
    pipeline.send(increment);
    pipeline.sync();
    pipeline.send(read_sql());
    pipeline.send(read_sql());
    pipeline.sync();
  }
  long on_replicas = 0;
  for (long n = 1; n <= rounds; ++n) {
    pipeline.expect(PGRES_COMMAND_OK);
    pipeline.expect(PGRES_PIPELINE_SYNC);
    CHECK(pipeline.expect_reading().n == n);
    const Reading reading = pipeline.expect_reading();
    CHECK(reading.n == n);
    on_replicas += reading.on_replica() ? 1 : 0;
    pipeline.expect(PGRES_PIPELINE_SYNC);
  }
  CHECK(on_replicas > 0);
}

TEST_CASE_FIXTURE(Scenario, "pipeline: a batch is one transaction, also across a Flush" * only_on("postgres")) {
  const Proxy proxy(reads(each_scope(), replicas_only));
  Connection client = proxy.connect();
  reach_replica(client, 0);
  {
    Pipeline pipeline(client);
    pipeline.send(read_sql());
    pipeline.flush();
    CHECK(pipeline.expect_reading().n == 0);
    pipeline.send(increment);
    pipeline.send(read_sql());
    pipeline.flush();
    pipeline.expect(PGRES_COMMAND_OK);
    CHECK(pipeline.expect_reading().n == 1);
    CHECK(shown_by(Server::source) == 0);

    pipeline.send("SELECT 1 / (n - n) FROM counter");
    pipeline.send(increment);
    pipeline.sync();
    pipeline.expect(PGRES_FATAL_ERROR);
    pipeline.expect(PGRES_PIPELINE_ABORTED);
    pipeline.expect(PGRES_PIPELINE_SYNC);
  }
  CHECK(shown_by(Server::source) == 0);
  reach_replica(client, 0);
}

}  // namespace tidemark::test
