#include <doctest/doctest.h>

#include <cstdlib>

#include "proxy/config/routing_rules.hpp"
#include "proxy/config/url.hpp"
#include "proxy/config/values.hpp"

namespace tidemark {
namespace {

using namespace std::chrono_literals;
using Mode = net::ConnectTls::Mode;

TEST_CASE("times, sizes and numbers are read as people write them") {
  CHECK(config::parse_duration("1.5s") == 1500ms);
  CHECK(config::parse_duration("50 MS") == 50ms);
  CHECK(config::parse_duration("1m30s") == 90s);
  CHECK(config::parse_duration("250us") == 250us);
  CHECK(config::parse_duration("0") == 0s);
  CHECK(config::parse_size("64MiB") == 64 << 20);
  CHECK(config::parse_size("1.5 kb") == 1500);
  CHECK(config::parse_size("4096") == 4096);
  CHECK(config::parse_number("20_000", 1, 20'000) == 20'000);
  for (const std::string bad : {"", "50", "-1s", "1,5s", "s", "1e3s", "infs", "nan", "366d", "1s2", "1 fortnight"}) {
    INFO(bad);
    CHECK_THROWS_AS(config::parse_duration(bad), ConfigError);
  }
  for (const std::string bad : {"", "64", "1,024", "1 024", "2000GiB", "MiB"}) {
    INFO(bad);
    CHECK_THROWS_AS(config::parse_size(bad), ConfigError);
  }
  for (const std::string bad : {"", "0", "11", "-1", "1.5", "2x", "4294967297"}) {
    INFO(bad);
    CHECK_THROWS_AS(config::parse_number(bad, 1, 10), ConfigError);
  }
}

TEST_CASE("any password can be pasted into a URL") {
  for (const std::string password : {"p@ss", "p#ss", "a/b", "a?b=c", "a@b/c?d=e", "1/?x=y", "a:b", "100%", "$x", "é"}) {
    for (const std::string query : {"", "?sslmode=require"}) {
      INFO(password, query);
      const DatabaseUrl url = parse_database_url(std::string("postgres://app:").append(password) + "@db1/shop" + query);
      CHECK(url.user == "app");
      CHECK(url.password == password);
      CHECK(url.address.text() == "db1:5432");
      CHECK(url.database == "shop");
    }
  }
  CHECK(parse_database_url("mysql://me@corp:p%40%25ss@db1").user == "me@corp");
  CHECK(parse_database_url("mysql://me@corp:p%40%25ss@db1").password == "p@%ss");
  CHECK(parse_database_url("postgres://app@db1?password=p@ss").password == "p@ss");
  CHECK(parse_database_url("postgres://db1:5433/shop?sslmode=require&user=me@corp").user == "me@corp");
}

TEST_CASE("a variable in a URL is taken literally, and one may hold the whole URL") {
  setenv("TEST_PASSWORD", "%40@/?&${X}#", 1);
  setenv("TEST_SERVER", "db7:5433", 1);
  setenv("TEST_URL", "mysql://app:a%40${b}@db1/shop\n", 1);
  const DatabaseUrl url = parse_database_url("postgres://app:${TEST_PASSWORD}@${TEST_SERVER}/shop");
  CHECK(url.password == "%40@/?&${X}#");
  CHECK(url.address.text() == "db7:5433");
  CHECK(parse_database_url("${TEST_URL}").password == "a@${b}");
  CHECK(parse_database_url("${TEST_URL}").database == "shop");
  CHECK(parse_database_url("mysql://app:$${x}@db1").password == "${x}");
}

TEST_CASE("a URL names its server") {
  for (const auto& [url, server] : std::initializer_list<std::pair<std::string, std::string>>{
           {"MariaDB://a:b@DB1", "db1:3306"},
           {"postgresql://a:b@[::1]/x", "[::1]:5432"},
           {"mysql://a:b@[fe80::1%25eth0]:3307/x", "[fe80::1%eth0]:3307"},
           {"postgres://a:b@/x?host=/run/postgresql/", "/run/postgresql/.s.PGSQL.5432"},
           {"postgres://a:b@:5433/x?host=/tmp", "/tmp/.s.PGSQL.5433"},
           {"postgres://a:b@/x?host=/tmp&port=5434", "/tmp/.s.PGSQL.5434"},
           {"postgres://a:b@%2Ftmp:5435/x", "/tmp/.s.PGSQL.5435"},
           {"postgres://a:b@/x?host=/tmp/.s.PGSQL.1", "/tmp/.s.PGSQL.1"},
           {"postgres://a:b@/x?host=/sql/project:region:db", "/sql/project:region:db/.s.PGSQL.5432"},
           {"mysql://a:b@localhost/x?socket=/run/mysqld/mysqld.sock", "/run/mysqld/mysqld.sock"}}) {
    CHECK(parse_database_url(url).address.text() == server);
  }
  CHECK(parse_database_url("postgres://app:b@db1").database == "app");
  CHECK(parse_database_url("mysql://app:b@db1/").database.empty());
}

TEST_CASE("a URL gives the TLS mode in either database's words") {
  CHECK(parse_database_url("postgres://a:b@c").tls.mode == Mode::prefer);
  CHECK(parse_database_url("postgres://a:b@c?sslmode=verify-ca").tls.mode == Mode::verify_ca);
  CHECK(parse_database_url("mysql://a:b@c?ssl-mode=VERIFY_IDENTITY").tls.mode == Mode::verify_full);
  CHECK(parse_database_url("mysql://a:b@c?sslMode=DISABLED").tls.mode == Mode::disable);
  CHECK(parse_database_url("mysql://a:b@c?ssl-ca=/ca.pem").tls.ca_file == "/ca.pem");
}

TEST_CASE("a Redis URL has a server, and may have a login and a database") {
  CHECK(parse_redis_url("redis://cache").address.text() == "cache:6379");
  CHECK(parse_redis_url("redis://:p@ss@cache").password == "p@ss");
  const Config::Redis redis = parse_redis_url("redis://me:pw@cache:7000/3");
  CHECK(redis.user == "me");
  CHECK(redis.address.port == 7000);
  CHECK(redis.database == 3);
}

TEST_CASE("table patterns ignore case and quotes") {
  Config::Routing routing;
  routing.source_tables = {"*outbox*", "Billing.\"Jobs\"", "log_??", "queue.*"};
  const RoutingRules rules(routing);
  CHECK(rules.is_source_table({"", "outbox"}));
  CHECK(rules.is_source_table({"app", "`Order_OutBox_2`"}));
  CHECK(rules.is_source_table({"app", "outboutbox"}));
  CHECK(rules.is_source_table({"\"billing\"", "JOBS"}));
  CHECK(rules.is_source_table({"", "jobs"}));
  CHECK(rules.is_source_table({"app", "\"log_é1\""}));
  CHECK(rules.is_source_table({"queue", "anything"}));
  CHECK_FALSE(rules.is_source_table({"app", "jobs"}));
  CHECK_FALSE(rules.is_source_table({"billing", "jobs2"}));
  CHECK_FALSE(rules.is_source_table({"app", "\"log_1\""}));
  CHECK_FALSE(rules.is_source_table({"outbox", "orders"}));
}

TEST_CASE("a function pattern with a schema vouches for no unqualified call") {
  Config::Routing routing;
  routing.replica_functions = {"slugify", "geo.*"};
  const RoutingRules rules(routing);
  CHECK(rules.is_replica_function({"", "Slugify"}));
  CHECK(rules.is_replica_function({"app", "slugify"}));
  CHECK(rules.is_replica_function({"geo", "distance"}));
  CHECK_FALSE(rules.is_replica_function({"", "distance"}));
  CHECK(rules.is_source_application("pg_dump"));
  CHECK_FALSE(rules.is_source_application("pg_dumper"));
  CHECK_FALSE(rules.is_source_application(""));
}

}  // namespace
}  // namespace tidemark
