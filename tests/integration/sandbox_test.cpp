// The other tests only prove something if the faults that they inject are real.
#include <doctest/doctest.h>

#include "tests/support/cluster.hpp"

namespace tidemark::test {

TEST_CASE_FIXTURE(HealOnExit, "sandbox: Replicas follow the Source, refuse writes and can be held back") {
  Connection source = cluster().connect();
  source.run("CREATE TABLE sandbox (id int PRIMARY KEY, note text)");
  const std::string note(1000, 'n');
  CHECK(source.execute("INSERT INTO sandbox VALUES (?, ?), (2, NULL)", {"1", note}).affected == 2);
  cluster().wait_caught_up();

  Login with_tls = cluster().login(Server::replica1);
  with_tls.tls_ca = cluster().setting("TLS_CA");
  Connection replica(with_tls);
  const std::string all = "SELECT id, note FROM sandbox ORDER BY id";
  CHECK(replica.query(all).rows == std::vector<Row>{{"1", note}, {"2", "NULL"}});
  CHECK(replica.execute(all) == replica.query(all));
  CHECK(replica.server_port("sandbox") == cluster().port(Server::replica1));
  CHECK_FALSE(replica.query("DELETE FROM sandbox").ok());
  CHECK_FALSE(source.query("CREATE USER intruder").ok());

  cluster().synchronous(Synchronous::hold);
  source.send("DELETE FROM sandbox WHERE id = 2");
  wait_until("the Replica shows the held commit", [&] { return replica.query(all).rows.size() == 1; });
  CHECK(cluster().connect().query(all).rows.size() == 2);
  CHECK_FALSE(source.answered());
  cluster().synchronous(Synchronous::off);
  CHECK(source.await().affected == 1);

  cluster().pause(Server::replica1);
  source.run("DELETE FROM sandbox");
  cluster().wait_caught_up(Server::replica2);
  CHECK(replica.query(all).rows.size() == 1);
  cluster().kill(Server::replica1);
  CHECK_FALSE(replica.query(all).ok());
}

}  // namespace tidemark::test
