#include <doctest/doctest.h>

#include <initializer_list>

#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

struct Case {
  const char* text;
  Kind kind;
  Reason reason;
  std::string traits;
};

// Whether a statement takes a snapshot has a test of its own.
void check(const Syntax& syntax, std::initializer_list<Case> cases) {
  for (const Case& expected : cases) {
    INFO(std::string(expected.text));
    Statement statement = classified(expected.text, syntax);
    statement.traits.takes_snapshot = false;
    CHECK(statement.kind == expected.kind);
    CHECK(std::string(describe(statement.reason).name) == std::string(describe(expected.reason).name));
    CHECK(listed(statement.traits) == expected.traits);
  }
}

void check_kind(const Syntax& syntax, Kind kind, std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    INFO(std::string(text));
    CHECK(classified(text, syntax).kind == kind);
  }
}

TEST_CASE("kinds, reasons and traits that all dialects share") {
  for (const Syntax& syntax : {postgres, mysql, mariadb}) {
    check(syntax,
          {
              {" /* */ ; -- x", Kind::empty, Reason::no_data, ""},
              {"SELECT 1", Kind::read, Reason::no_data, ""},
              {"SELECT f()", Kind::read, Reason::plain_read, "reads_data"},
              {"SELECT 1; SELECT a FROM t;", Kind::read, Reason::plain_read, "reads_data batch"},
              {"SELECT a FROM t FOR UPDATE", Kind::source_read, Reason::lock, "reads_data"},
              {"INSERT INTO t SELECT * FROM u RETURNING a", Kind::write, Reason::write, "may_commit"},
              {"WITH a AS (SELECT 1) UPDATE t SET b = 1;", Kind::write, Reason::write, "may_commit"},
              {"DELETE FROM t; DELETE FROM u", Kind::other, Reason::write, "may_commit batch"},
              {"SELECT a FROM t; DELETE FROM u", Kind::other, Reason::write, "reads_data may_commit batch"},
              {"TRUNCATE TABLE t", Kind::other, Reason::write, "may_commit"},
              {"GRANT SELECT ON t TO u", Kind::other, Reason::ddl, "may_commit changes_schema"},
              {"DROP TABLE t", Kind::other, Reason::ddl, "may_commit changes_temporary changes_schema"},
              {"CREATE TEMPORARY TABLE t (a int)", Kind::other, Reason::ddl,
               "may_commit changes_temporary creates_temporary"},
              {"COMMIT", Kind::commit, Reason::transaction, "may_commit controls_transaction"},
              {"ROLLBACK", Kind::rollback, Reason::transaction, "controls_transaction"},
              {"SAVEPOINT a", Kind::other, Reason::transaction, "stays_in_transaction"},
              {"ROLLBACK WORK TO a", Kind::other, Reason::transaction, "stays_in_transaction controls_transaction"},
              {"SAVEPOINT a; SELECT 1", Kind::other, Reason::transaction, "stays_in_transaction batch"},
              {"SAVEPOINT a; DELETE FROM t", Kind::other, Reason::transaction, "may_commit batch"},
              {"SET ROLE a", Kind::other, Reason::setting, "changes_settings"},
              {"SET NAMES 'utf8'; DELETE FROM t", Kind::other, Reason::setting, "may_commit changes_settings batch"},
              {"EXPLAIN SELECT * FROM t", Kind::source_read, Reason::server_state, "reads_data"},
              {"EXPLAIN ANALYZE DELETE FROM t", Kind::source_read, Reason::write, "reads_data may_commit"},
              {"CALL p(1)", Kind::source_read, Reason::procedure,
               "reads_data may_commit changes_settings changes_temporary leaves_state runs_unknown_code"},
          });
  }
}

TEST_CASE("PostgreSQL's kinds, reasons and traits") {
  check(
      postgres,
      {
          {"SELECT now()", Kind::read, Reason::no_data, "uses_transaction_time"},
          {"SELECT CURRENT_DATE", Kind::read, Reason::no_data, "uses_transaction_time"},
          {"SELECT ' Now '::timestamp", Kind::read, Reason::no_data, "uses_transaction_time"},
          {"SELECT 'nowhere'::text, clock_timestamp(), pg_sleep(1)", Kind::read, Reason::no_data, ""},
          {"SELECT 't'::regclass", Kind::read, Reason::plain_read, "reads_data reads_catalog"},
          {"SELECT has_table_privilege('t', 'select')", Kind::read, Reason::plain_read, "reads_data reads_catalog"},
          {"SELECT CAST('sad' AS mood)", Kind::read, Reason::plain_read, "reads_data"},
          {"SELECT pg_advisory_lock(1)", Kind::source_read, Reason::lock, "reads_data leaves_state"},
          {"SELECT pg_advisory_xact_lock(1)", Kind::source_read, Reason::lock, "reads_data"},
          {"SELECT nextval('s')", Kind::source_read, Reason::write, "reads_data may_commit"},
          {"SELECT pg_is_in_recovery()", Kind::source_read, Reason::server_state, ""},
          {"SELECT * FROM pg_temp.t", Kind::source_read, Reason::session_state, "reads_data"},
          {"SELECT set_config('a.b', '', false)", Kind::source_read, Reason::setting, "changes_settings"},
          {"SELECT set_config($1, '', false)", Kind::source_read, Reason::setting, "changes_settings names_overflowed"},
          {"INSERT INTO t VALUES (set_config('a.b', '', false))", Kind::write, Reason::write,
           "may_commit changes_settings"},
          {"WITH d AS (DELETE FROM t RETURNING *) TABLE d", Kind::source_read, Reason::write, "reads_data may_commit"},
          {"SELECT 1 INTO TEMP t", Kind::source_read, Reason::ddl, "may_commit changes_temporary changes_schema"},
          {"COPY t FROM STDIN", Kind::other, Reason::write, "may_commit"},
          {"SHOW work_mem", Kind::source_read, Reason::server_state, ""},
          {"SET LOCAL work_mem = '1MB'", Kind::other, Reason::setting, "stays_in_transaction"},
          {"SET LOCAL transaction_read_only = off", Kind::other, Reason::setting, "controls_transaction"},
          {"SET CONSTRAINTS ALL DEFERRED", Kind::other, Reason::transaction, ""},
          {"SET TRANSACTION READ WRITE", Kind::set_transaction, Reason::transaction, "controls_transaction"},
          {"SET TRANSACTION SNAPSHOT '1'", Kind::other, Reason::transaction, "reads_data controls_transaction"},
          {"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", Kind::other, Reason::setting,
           "changes_settings controls_transaction"},
          {"BEGIN READ ONLY", Kind::begin, Reason::read_only_transaction, "controls_transaction"},
          {"BEGIN READ ONLY ISOLATION LEVEL SERIALIZABLE", Kind::begin, Reason::serializable, "controls_transaction"},
          {"BEGIN READ ONLY; SELECT 1", Kind::other, Reason::transaction, "controls_transaction batch"},
          {"PREPARE TRANSACTION 'a'", Kind::other, Reason::transaction, "may_commit controls_transaction"},
          {"PREPARE p AS DELETE FROM t", Kind::other, Reason::procedure, "leaves_state"},
          {"DECLARE c NO SCROLL CURSOR WITHOUT HOLD FOR TABLE t", Kind::other, Reason::cursor,
           "reads_data stays_in_transaction"},
          {"DECLARE c CURSOR WITH HOLD FOR TABLE t", Kind::other, Reason::cursor, "reads_data leaves_state"},
          {"DECLARE c CURSOR FOR TABLE t FOR UPDATE", Kind::other, Reason::cursor, "reads_data"},
          {"FETCH 9 FROM c", Kind::source_read, Reason::cursor, "reads_data stays_in_transaction"},
          {"LISTEN a", Kind::other, Reason::session_state, "leaves_state"},
          {"DISCARD ALL", Kind::other, Reason::setting,
           "changes_settings changes_temporary resets_settings deallocates_all"},
          {"SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;", Kind::other, Reason::lock,
           "changes_settings resets_settings batch"},
          {"DO $$ $$", Kind::other, Reason::procedure,
           "reads_data may_commit changes_settings changes_temporary changes_schema leaves_state runs_unknown_code"},
          {"SELECT 'a", Kind::other, Reason::not_understood,
           "reads_data may_commit changes_settings changes_temporary changes_schema leaves_state runs_unknown_code "
           "uses_transaction_time controls_transaction names_overflowed"},
      });
}

TEST_CASE("which PostgreSQL statements fix the snapshot") {
  for (const char* text : {"SELECT 1", "DELETE FROM t", "DECLARE c CURSOR FOR TABLE t", "SET a = 1; TABLE t", "'"}) {
    CHECK(classified(text, postgres).traits.takes_snapshot);
  }
  for (const char* text : {"BEGIN", "SET a = 1", "SHOW a", "LOCK t", "SAVEPOINT a", "FETCH c", ""}) {
    CHECK_FALSE(classified(text, postgres).traits.takes_snapshot);
  }
}

TEST_CASE("MySQL's kinds, reasons and traits") {
  for (const Syntax& syntax : {mysql, mariadb}) {
    check(
        syntax,
        {
            {"SELECT now(), @@port", Kind::read, Reason::no_data, ""},
            {"SELECT @a", Kind::source_read, Reason::session_state, ""},
            {"SELECT @a := 1", Kind::source_read, Reason::session_state, "leaves_state"},
            {"SELECT 1 INTO @a", Kind::source_read, Reason::session_state, "leaves_state"},
            {"SELECT LAST_INSERT_ID()", Kind::source_read, Reason::session_state, ""},
            {"SELECT 1 + FOUND_ROWS()", Kind::source_read, Reason::session_state, "uses_previous_statement"},
            {"SELECT @@session.error_count", Kind::source_read, Reason::session_state, "uses_previous_statement"},
            {"SHOW COUNT(*) WARNINGS", Kind::source_read, Reason::session_state, "uses_previous_statement"},
            {"SHOW GLOBAL STATUS", Kind::source_read, Reason::server_state, ""},
            {"SHOW TABLES", Kind::source_read, Reason::server_state, "reads_data"},
            {"DESCRIBE t", Kind::source_read, Reason::server_state, "reads_data"},
            {"REPLACE t SET a = GET_LOCK('a', 0)", Kind::write, Reason::write, "may_commit leaves_state"},
            {"DO RELEASE_LOCK('a')", Kind::other, Reason::lock, ""},
            {"SET @a = 1, @b := (SELECT a FROM t)", Kind::other, Reason::session_state, "reads_data leaves_state"},
            {"SET @a = f()", Kind::other, Reason::session_state, "reads_data may_commit leaves_state"},
            {"SET @a = 1, sql_mode = ''", Kind::other, Reason::setting, "changes_settings leaves_state"},
            {"SET @@session.autocommit = 1", Kind::other, Reason::setting, "may_commit changes_settings"},
            {"USE shop", Kind::other, Reason::setting, "changes_settings"},
            {"SET TRANSACTION READ WRITE", Kind::set_transaction, Reason::transaction,
             "controls_transaction sets_next_transaction"},
            {"SET @@transaction_read_only = 1", Kind::other, Reason::setting, "changes_settings sets_next_transaction"},
            {"SET SESSION TRANSACTION READ ONLY", Kind::other, Reason::setting,
             "changes_settings controls_transaction"},
            {"START TRANSACTION WITH CONSISTENT SNAPSHOT", Kind::other, Reason::transaction,
             "reads_data may_commit controls_transaction"},
            {"XA COMMIT 'a'", Kind::other, Reason::transaction, "may_commit controls_transaction"},
            {"LOCK TABLES t READ", Kind::other, Reason::lock, "may_commit locks_tables"},
            {"FLUSH TABLES WITH READ LOCK", Kind::other, Reason::lock, "may_commit locks_tables"},
            {"LOCK TABLES t READ; UNLOCK TABLES", Kind::other, Reason::lock, "may_commit unlocks_tables batch"},
            {"UNLOCK TABLES; LOCK TABLE t READ", Kind::other, Reason::lock, "may_commit locks_tables batch"},
            {"CREATE TABLE t (a int)", Kind::other, Reason::ddl, "may_commit changes_schema"},
            {"ALTER TABLE t RENAME TO u", Kind::other, Reason::ddl, "may_commit changes_temporary changes_schema"},
            {"KILL 5", Kind::kill, Reason::server_state, ""},
            {"KILL 2 + 3", Kind::other, Reason::server_state, ""},
            {"KILL 5; KILL 6", Kind::other, Reason::server_state, "batch"},
            {"/*!40101 SET NAMES x */;", Kind::other, Reason::setting, "changes_settings"},
            {"SELECT /*!40001 SQL_NO_CACHE */ * FROM t", Kind::source_read, Reason::not_understood, "reads_data"},
            {"INSERT /*! IGNORE */ INTO t VALUES (1)", Kind::write, Reason::write, "may_commit"},
            {"COMMIT /*!99999 AND NO CHAIN */", Kind::other, Reason::transaction, "may_commit controls_transaction"},
            {"SET /*!99999 @a = */ sql_mode = ''", Kind::other, Reason::session_state, "changes_settings leaves_state"},
        });
  }
}

TEST_CASE("a versioned comment that changes the statement when it is skipped is not understood") {
  for (const char* text : {"/*!99999 SELECT */ SET a = 1", "SELECT /*!99999 ' */ 1; SET a = 1; /* ' */",
                           "SELECT /*! 1; */", "SELECT /*! 1 /* */ */", "SELECT /*! 1 # */\n */", "SELECT /*! 1"}) {
    INFO(std::string(text));
    CHECK(classified(text, mysql).traits.runs_unknown_code);
  }
}

TEST_CASE("what the proxy answers itself is recognised in valid spellings only") {
  check_kind(postgres, Kind::begin,
             {"begin;;", ";BEGIN WORK", "BEGIN TRANSACTION READ WRITE", "START TRANSACTION",
              "BEGIN ISOLATION LEVEL REPEATABLE READ NOT DEFERRABLE"});
  check_kind(postgres, Kind::commit, {"END", "END TRANSACTION", "COMMIT WORK AND NO CHAIN"});
  check_kind(postgres, Kind::rollback, {"ABORT", "ROLLBACK TRANSACTION", "ROLLBACK AND CHAIN"});
  CHECK(classified("COMMIT AND CHAIN", postgres).modes.chained);
  CHECK_FALSE(classified("COMMIT AND NO CHAIN", postgres).modes.chained);
  check_kind(postgres, Kind::other,
             {"START",
              "BEGIN READ",
              "BEGIN READ ONLY,",
              "BEGIN , READ ONLY",
              "BEGIN ISOLATION LEVEL",
              "BEGIN DEFERRABLE",
              "BEGIN READ ONLY READ WRITE",
              "BEGIN WORK TRANSACTION",
              "COMMIT AND CHAIN NOW",
              "COMMIT AND NO",
              "COMMIT PREPARED 'a'",
              "COMMIT NO RELEASE",
              "ROLLBACK PREPARED 'a'",
              "SET TRANSACTION",
              "SET LOCAL TRANSACTION READ ONLY",
              "DEALLOCATE",
              "DEALLOCATE a b",
              "DEALLOCATE select",
              "KILL 5",
              "\"begin\"",
              "COMMIT /*"});
  for (const Syntax& syntax : {mysql, mariadb}) {
    check_kind(syntax, Kind::begin, {"BEGIN WORK;", "start transaction read write"});
    check_kind(syntax, Kind::commit, {"COMMIT WORK", "COMMIT AND NO CHAIN NO RELEASE"});
    check_kind(syntax, Kind::set_transaction, {"SET TRANSACTION READ ONLY, ISOLATION LEVEL READ COMMITTED"});
    check_kind(syntax, Kind::other,
               {"BEGIN TRANSACTION", "BEGIN READ ONLY", ";BEGIN", "START TRANSACTION ISOLATION LEVEL SERIALIZABLE",
                "END", "ABORT", "COMMIT TRANSACTION", "COMMIT RELEASE", "ROLLBACK AND CHAIN RELEASE",
                "BEGIN NOT ATOMIC SELECT 1; END", "SET TRANSACTION READ ONLY ISOLATION LEVEL READ COMMITTED",
                "DEALLOCATE PREPARE a", "KILL ?", "KILL 1.5", "KILL 0x10", "KILL 99999999999999999999",
                "KILL QUERY ID 5", "/*! BEGIN */", "SET STATEMENT max_statement_time = 1 FOR COMMIT"});
  }
  check_kind(mariadb, Kind::kill, {"KILL HARD CONNECTION 5"});
  check_kind(mysql, Kind::other, {"KILL HARD 5", "SET STATEMENT max_execution_time = 1 FOR SELECT 1"});
}

TEST_CASE("the details of what the proxy answers") {
  const TransactionModes modes =
      classified("START TRANSACTION READ WRITE, ISOLATION LEVEL READ COMMITTED", postgres).modes;
  CHECK(modes.isolation == Isolation::read_committed);
  CHECK(modes.read_only == false);
  CHECK(modes.spelled_start);
  CHECK_FALSE(classified("BEGIN", postgres).modes.read_only.has_value());

  CHECK(classified("KILL QUERY 18446744073709551615", mysql).kill_id == UINT64_MAX);
  CHECK(classified("KILL QUERY 5", mysql).kill_query_only);
  CHECK_FALSE(classified("KILL CONNECTION 5", mysql).kill_query_only);

  check_kind(postgres, Kind::deallocate, {"DEALLOCATE ALL", "DEALLOCATE PREPARE ALL", "DEALLOCATE p"});
  CHECK(classified("DEALLOCATE PREPARE \"S 1\"", postgres).prepared_name == "\"S 1\"");
  CHECK(classified("DEALLOCATE prepare", postgres).prepared_name == "prepare");
  CHECK(classified("DEALLOCATE ALL", postgres).prepared_name.empty());
  CHECK(classified("EXECUTE p (1)", postgres).prepared_name == "p");
}

}  // namespace
}  // namespace tidemark::sql
