#include <doctest/doctest.h>

#include <initializer_list>

#include "protocol/sql/carried_settings.hpp"
#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

struct Case {
  const char* text;
  std::string relations;
  std::string functions;
};

void check(const Syntax& syntax, std::initializer_list<Case> cases) {
  for (const Case& expected : cases) {
    INFO(std::string(expected.text));
    const Statement statement = classified(expected.text, syntax);
    CHECK(listed(statement.relations) == expected.relations);
    CHECK(listed(statement.functions) == expected.functions);
  }
}

std::string settings_of(std::string_view text, const Syntax& syntax) {
  std::string out;
  for (const std::string_view name : classified(text, syntax).settings) out.append(out.empty() ? "" : " ").append(name);
  return out;
}

TEST_CASE("relations and functions in every dialect") {
  for (const Syntax& syntax : {postgres, mysql, mariadb}) {
    check(
        syntax,
        {
            {"SELECT f(a), f(b), s.g() FROM t x, s.u AS y, t WHERE a IN (SELECT 1 FROM v)", "t s.u v", "f s.g"},
            {"WITH c AS (SELECT 1 FROM t), d (a) AS (SELECT 1 FROM C) SELECT 1 FROM d, s.c", "t C? d? s.c", ""},
            {"SELECT 1 FROM (SELECT 1) x (a), (t LEFT JOIN u ON f(a)) ORDER BY a, b", "t u", "f"},
            {"INSERT INTO s.t (a, b) VALUES (1, f(2)), (now(), DEFAULT)", "s.t", "f"},
            {"INSERT INTO t (a) WITH c (a) AS (SELECT 1) SELECT a FROM c, u", "t c? u", ""},
            {"UPDATE t SET a = 1, b = f(2) WHERE c IN (1)", "t", "f"},
            {"DELETE FROM t USING u, v WHERE f(a) RETURNING a, b", "t u v", "f"},
            {"CREATE TABLE IF NOT EXISTS t (a varchar(9) REFERENCES u (a), b int DEFAULT (f()), UNIQUE (a))", "t", "f"},
            {"CREATE TABLE t AS SELECT f(a) FROM u", "t u", "f"},
            {"CREATE INDEX i ON t (a)", "", ""},
            {"CALL p(f(1))", "", "f"},
        });
  }
}

TEST_CASE("PostgreSQL's relations and functions") {
  check(postgres,
        {
            {"INSERT INTO t AS x (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET (a, b) = (1, f()), c = 2 RETURNING a, b",
             "t", "f"},
            {"UPDATE ONLY t x SET a = 1 FROM u, v", "t u v", ""},
            {"MERGE INTO t USING u ON true WHEN MATCHED THEN UPDATE SET a = 1, b = 2 "
             "WHEN NOT MATCHED THEN INSERT (a) VALUES (f())",
             "t u", "f"},
            {"COPY t (a) FROM STDIN WITH (FORMAT csv, FORCE_NULL (a))", "t", ""},
            {"SELECT join(a), is(a, b), first(a), cube(a) FROM db.\"S\".\"T\"", "\"S\".\"T\"", "join is first cube"},
            {" SELECT t.a,\n    \"substring\"((t.b)::text, 1) AS b\n   FROM (t\n     JOIN u ON ((t.a = u.a)));", "t u",
             ""},
            {"RETURN (SELECT f(a) FROM t)", "t", "f"},
        });
}

TEST_CASE("MySQL's relations and functions") {
  for (const Syntax& syntax : {mysql, mariadb}) {
    check(syntax,
          {
              {"INSERT LOW_PRIORITY IGNORE t (a) VALUE (1) ON DUPLICATE KEY UPDATE a = VALUES(a), b = f()", "t", "f"},
              {"INSERT INTO t SELECT * FROM u ON DUPLICATE KEY UPDATE a = 1, b = INSERT(a, 1, 1, '')", "t u", ""},
              {"UPDATE IGNORE t, u JOIN v USING (a) SET a = 1, b = 2", "t u v", ""},
              {"DELETE t FROM t JOIN u", "t u", ""},
              {"CREATE TEMPORARY TABLE `d`.`t` (a enum('x'), KEY k (a(9)))", "`d`.`t`", ""},
              {"SET @a = f(), sql_mode = concat(@@sql_mode, g())", "", "f g"},
              {"select `d`.`f`(`t`.`a`) AS `x` from (`d`.`t` join `d`.`u` on((`t`.`a` = `u`.`a`)))", "`d`.`t` `d`.`u`",
               "`d`.`f`"},
              {"SELECT 1 FROM DUAL", "", ""},
              {"SELECT 1 FROM select.1t, 2u", "select.1t 2u", ""},
          });
  }
  check(mysql, {{"SELECT uuid_to_bin(a), nvl(a, b)", "", "nvl"}});
  check(mariadb, {{"SELECT uuid_to_bin(a), nvl(a, b)", "", "uuid_to_bin"}});
}

TEST_CASE("settings are listed by name") {
  CHECK(settings_of("SET SESSION app.tenant TO 1; SET \"a.b\" = 1; RESET APP.tenant", postgres) == "app.tenant a.b");
  CHECK(settings_of("SET TIME ZONE 'UTC'; SET LOCAL ROLE a; SET SESSION AUTHORIZATION a", postgres) ==
        "TimeZone ROLE session_authorization");
  CHECK(settings_of("SELECT current_setting('a.b'::text, true), set_config('c', '', true)", postgres) == "a.b c");
  CHECK(settings_of("SHOW TRANSACTION ISOLATION LEVEL", postgres) == "transaction_isolation");
  CHECK(classified("SET app.\"user\" = 1", postgres).traits.names_overflowed);
  CHECK(settings_of("SET SESSION a = @@global.b, @@local.`c` = 1, @x = 1, d = 1", mysql) == "a b c d");
  CHECK(settings_of("SET NAMES utf8mb4 COLLATE utf8mb4_bin, a = 1", mysql) ==
        "character_set_client character_set_results collation_connection a");
}

TEST_CASE("reading a carried setting is a plain read") {
  for (const Syntax& syntax : {postgres, mysql, mariadb}) {
    for (const CarriedVariable& variable : carried_variables(syntax.dialect)) {
      const std::string name(variable.name);
      const std::string text = syntax == postgres ? "SELECT current_setting('" + name + "')" : "SELECT @@" + name;
      CHECK(classified(text, syntax).kind == Kind::read);
      CHECK(settings_of(text, syntax) == name);
    }
  }
}

TEST_CASE("names are given as the server stores them") {
  const auto stored = [](std::string_view name, Dialect dialect) {
    std::string out = ">";
    append_identifier(out, name, dialect);
    return out.substr(1);
  };
  CHECK(stored("Orders", Dialect::postgres) == "orders");
  CHECK(stored("\"A\"\"b\\\"", Dialect::postgres) == "A\"b\\");
  CHECK(stored(std::string(70, 'a'), Dialect::postgres) == std::string(63, 'a'));
  CHECK(stored(std::string(62, 'a') + "\xC3\xA9", Dialect::postgres) == std::string(62, 'a'));
  CHECK(stored("Orders", Dialect::mysql) == "Orders");
  CHECK(stored("`a``b`", Dialect::mysql) == "a`b");
}

}  // namespace
}  // namespace tidemark::sql
