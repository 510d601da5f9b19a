#include <doctest/doctest.h>

#include <initializer_list>

#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

Statement routine(std::string_view body, const Syntax& syntax) {
  Statement statement;
  classify_routine(body, syntax, statement);
  return statement;
}

struct Case {
  const char* body;
  std::string effects;
};

// Bodies that are not plain reads, with what they may do to the session.
void check(const Syntax& syntax, std::initializer_list<Case> cases) {
  for (const Case& expected : cases) {
    INFO(std::string(expected.body));
    const Statement statement = routine(expected.body, syntax);
    Traits effects;
    effects.changes_settings = statement.traits.changes_settings;
    effects.changes_temporary = statement.traits.changes_temporary;
    effects.leaves_state = statement.traits.leaves_state;
    effects.runs_unknown_code = statement.traits.runs_unknown_code;
    CHECK(statement.kind != Kind::read);
    CHECK(listed(effects) == expected.effects);
  }
}

constexpr const char* anything = "changes_settings changes_temporary leaves_state runs_unknown_code";

TEST_CASE("a PL/pgSQL function that only computes and reads is a plain read") {
  const Statement statement = routine(R"(
    #variable_conflict use_column
    <<main>>
    DECLARE
      total numeric(9, 2) := f1();
      r t0%ROWTYPE;
      c CURSOR (k int) FOR SELECT * FROM t1;
    BEGIN
      SELECT a, b INTO STRICT total, r.b FROM t2, t3;
      IF (total > 1) THEN RAISE EXCEPTION 'no %', f2() USING ERRCODE = '22000';
      ELSIF EXISTS (SELECT FROM t4) THEN r.a[1] := CASE WHEN true THEN 1 END;
      ELSE NULL;
      END IF;
      FOR i IN REVERSE 9..f3() LOOP CONTINUE WHEN i = 2; END LOOP;
      FOR r IN SELECT * FROM t5 LOOP RETURN NEXT (r); END LOOP;
      WHILE total < 9 LOOP total = total + 1; EXIT main; END LOOP;
      CASE total WHEN 1, 2 THEN PERFORM 1 FROM t6; ELSE total := a FROM t7; END CASE;
      GET DIAGNOSTICS total = ROW_COUNT;
      RETURN QUERY WITH w AS (TABLE t8) TABLE w;
    END main)",
                                      postgres);
  CHECK(statement.kind == Kind::read);
  CHECK(listed(statement.relations) == "t1 t2 t3 t4 t5 t6 t7 t8 w?");
  CHECK(listed(statement.functions) == "f1 f2 f3");
}

TEST_CASE("what else a PL/pgSQL function may do") {
  check(
      postgres,
      {
          {"BEGIN INSERT INTO audit (a) VALUES (NEW.a) RETURNING id INTO NEW.b; NEW.at := now(); RETURN NEW; END", ""},
          {"BEGIN IF a THEN DELETE FROM t; END IF; END", ""},
          {"BEGIN FOR r IN UPDATE t SET a = 1 RETURNING a LOOP NULL; END LOOP; END", ""},
          {"BEGIN RETURN QUERY WITH d AS (DELETE FROM t RETURNING a) TABLE d; END", ""},
          {"BEGIN PERFORM 1 FROM t FOR UPDATE; END", ""},
          {"BEGIN RETURN 1; EXCEPTION WHEN OTHERS THEN RETURN 2; END", ""},
          {"BEGIN OPEN c FOR SELECT 1; RETURN c; END", ""},
          {"DECLARE a bigint DEFAULT nextval('s'); BEGIN END", ""},
          {"BEGIN PERFORM set_config('a.b', '', false); END", "changes_settings"},
          {"BEGIN SET tidemark.session = 'a'; END", "changes_settings"},
          {"BEGIN LOOP SET ROLE a; END LOOP; END", "changes_settings"},
          {"BEGIN CREATE TEMP TABLE t (a int); END", "changes_temporary"},
          {"SELECT 1 INTO TEMP t", "changes_temporary"},
          {"BEGIN IF pg_try_advisory_lock(1) THEN NULL; END IF; END", "leaves_state"},
          {"BEGIN EXECUTE 'SELECT 1'; END", anything},
          {"BEGIN RETURN QUERY EXECUTE q; END", anything},
          {"BEGIN FOR r IN EXECUTE q LOOP NULL; END LOOP; END", anything},
          {"BEGIN OPEN c FOR EXECUTE q; END", anything},
          {"BEGIN CALL p(); END", anything},
      });
}

TEST_CASE("the bodies of SQL functions") {
  for (const auto classifier : {classify, classify_routine}) {
    Statement statement;
    for (const char* body :
         {"SELECT a FROM t;", "RETURN (SELECT a FROM t)", "BEGIN ATOMIC\n SELECT 1; TABLE t;\nEND"}) {
      classifier(body, postgres, statement);
      CHECK(statement.kind == Kind::read);
      CHECK(listed(statement.relations) == "t");
    }
    classifier("BEGIN ATOMIC DELETE FROM t; RETURN 1; END", postgres, statement);
    CHECK(statement.kind != Kind::read);
  }
}

TEST_CASE("a MySQL function that only computes and reads is a plain read") {
  const Statement statement = routine(R"(
    main: BEGIN
      DECLARE a, `b` DECIMAL(9, 2) DEFAULT f1();
      DECLARE c CURSOR FOR SELECT x FROM t1;
      SELECT x, y INTO a, b FROM t2;
      SET a = (SELECT x FROM t3), B := REPLACE(a, 'x', 'y');
      IF (CASE WHEN a THEN 1 END) = CASE b WHEN 1 THEN f2() END THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no';
      ELSEIF b THEN OPEN c; FETCH c INTO a; CLOSE c;
      END IF;
      again: WHILE a < 9 DO ITERATE again; END WHILE again;
      REPEAT SET a = a + 1; UNTIL f3() END REPEAT;
      RETURN IF(a, 1, 2);
    END)",
                                      mysql);
  CHECK(statement.kind == Kind::read);
  CHECK(listed(statement.relations) == "t1 t2 t3");
  CHECK(listed(statement.functions) == "f1 f2 f3");
}

TEST_CASE("what else a MySQL function or trigger may do") {
  check(mysql,
        {
            {"BEGIN INSERT INTO audit (a) VALUES (NEW.a); SET NEW.at = now(); END", ""},
            {"BEGIN DECLARE CONTINUE HANDLER FOR SQLSTATE VALUE '25006', NOT FOUND BEGIN END; RETURN 1; END", ""},
            {"RETURN (SELECT a FROM t FOR UPDATE)", ""},
            {"RETURN @a", ""},
            {"BEGIN DECLARE EXIT HANDLER FOR 1062 SET @a = 1; END", "leaves_state"},
            {"BEGIN SELECT 1, 2 INTO a, @b; END", "leaves_state"},
            {"BEGIN GET DIAGNOSTICS @a = NUMBER; END", "leaves_state"},
            {"RETURN GET_LOCK('a', 0)", "leaves_state"},
            {"BEGIN DECLARE a INT; SET a = 1, time_zone = '+01:00'; END", "changes_settings"},
            {"BEGIN CREATE TEMPORARY TABLE t (a int); END", "changes_temporary"},
            {"IF a THEN CALL p(); END IF", anything},
        });
}

}  // namespace
}  // namespace tidemark::sql
