// SQL. Input: a byte that gives the syntax, then the text.
#include <tuple>

#include "protocol/bytes.hpp"
#include "protocol/sql/classifier.hpp"
#include "protocol/sql/known_reads.hpp"
#include "protocol/sql/lexer.hpp"
#include "tests/fuzz/target.hpp"

namespace tidemark::fuzz {
namespace {

void look_into(const sql::Statement& statement, std::string_view text, const sql::Syntax& syntax) {
  std::string stored;
  for (const auto* names : {&statement.relations, &statement.functions}) {
    for (const sql::Name& name : *names) {
      expect(is_within(name.schema, text) && is_within(name.name, text), "a name is in the text");
      if (!name.schema.empty()) sql::append_identifier(stored, name.schema, syntax.dialect);
      sql::append_identifier(stored, name.name, syntax.dialect);
    }
  }
  if (!statement.prepared_name.empty()) sql::append_identifier(stored, statement.prepared_name, syntax.dialect);
  for (const std::string_view setting : statement.settings) stored += setting;
  for (const sql::Control& control : statement.controls) {
    stored += control.column;
    if (!control.literal.empty()) sql::value_of(control, syntax);
  }
}

// The first four bytes pick two ranges of the rest. The text is learnt, and met again with one put for the other.
void check_recognition(std::string_view text, const sql::Syntax& syntax) {
  Reader in(text);
  const auto [at, size, from, length] = std::array<std::size_t, 4>{in.byte(), in.byte(), in.byte(), in.byte()};
  const std::string_view body = in.rest();
  if (std::max(at, from) > body.size()) return;
  const std::string padding(sql::KnownReads::min_size, ' ');
  const std::string first = padding + std::string(body);
  const std::string second = padding + std::string(body).replace(at, size % 8, body.substr(from, length % 16));
  sql::KnownReads known;
  if (known.classify(first, syntax).kind != sql::Kind::read) return;
  for (std::size_t time = 1; time < sql::KnownReads::misses_for_each_learnt; ++time) known.classify(first, syntax);
  const sql::Statement& recalled = known.classify(second, syntax);
  sql::Statement scanned;
  sql::classify(second, syntax, scanned);
  const auto essence = [](const sql::Statement& statement) {
    return std::tuple(statement.kind, statement.reason, statement.fingerprint, statement.relations.size(),
                      statement.functions.size(), statement.settings.size(), statement.controls.size(),
                      bool{statement.traits.uses_transaction_time});
  };
  expect(essence(recalled) == essence(scanned), "a known read is what a scan finds");
}

}  // namespace

void run(std::string_view input) {
  Reader in(input);
  const std::uint8_t bits = in.byte();
  const sql::Syntax syntax{static_cast<sql::Dialect>((bits & 3) % 3), (bits & 4) != 0, (bits & 8) != 0,
                           static_cast<sql::Charset>(bits >> 4 & 1)};
  const std::string_view text = in.rest();
  sql::Lexer lexer(text, syntax);
  sql::Token token;
  for (lexer.next(token); token.type != sql::Type::end; lexer.next(token))
    expect(!token.text.empty(), "a token has text");
  sql::Statement statement;
  sql::classify(text, syntax, statement);
  look_into(statement, text, syntax);
  if (statement.kind == sql::Kind::read) expect(!statement.traits.may_commit, "a read does not commit");
  sql::classify_routine(text, syntax, statement);
  look_into(statement, text, syntax);
  expect(sql::without_tags(text, syntax).size() <= text.size(), "leaving tags out adds nothing");
  sql::without_literals(text, syntax);
  sql::unquote(text, syntax);
  check_recognition(text, syntax);
}

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (
      const char* const text : {
          "SELECT a, count(*), s.f(1.5e3) FROM s.t x JOIN u USING (id) WHERE b IN (SELECT 'it''s') -- c\n FOR UPDATE",
          "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT * FROM c, LATERAL (VALUES (1)) v",
          R"(SELECT E'\x41\u0041\101', $a$b$a$, U&"d\0061", x'00', "q""", `b```, $1::regclass, now(), @v := @@global.x)",
          "/*tidemark_session='u%42',tidemark_read='stale'*/ SELECT /*! 1 */ /*M!100000 2 */ /*+ h */ /* /* n */ */ 3 "
          "# c",
          "SET tidemark.token = 'a'; SET @tidemark_session = ?, NAMES utf8mb4; SHOW tidemark.route; RESET ALL",
          "SELECT set_config('tidemark.session', $1, true) AS s, current_setting('a.b'), @tidemark_token",
          "START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SAVEPOINT a; ROLLBACK TO a; COMMIT AND CHAIN",
          "INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING RETURNING *; UPDATE t SET a = nextval('s'); DELETE FROM t",
          "CREATE TEMPORARY TABLE t AS SELECT 1; LOCK TABLES t READ; UNLOCK TABLES; KILL QUERY 7; XA START 'x'",
          "DECLARE c CURSOR WITH HOLD FOR TABLE t; FETCH c; PREPARE p AS SELECT 1; EXECUTE p; DEALLOCATE p; DISCARD "
          "ALL",
          "EXPLAIN (ANALYZE) SELECT 1 INTO x; COPY (SELECT 1) TO STDOUT; CALL p(); DO $$ $$; USE d; SHOW WARNINGS",
          "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END; SET STATEMENT a=1 FOR "
          "SELECT 1",
          "<<l>> DECLARE n int := 0; BEGIN IF n > 0 THEN RETURN n; END IF; FOR r IN SELECT 1 LOOP PERFORM f(); END "
          "LOOP; END",
          R"('a\'b\n''')",
          "SELECT a FROM s. .5",
          "\7\1\12\3SELECT 1, 'a', 'now', t.5, 0x1, 2e3 /* c */ FROM t WHERE current_date > 'x'",
      }) {
    for (const char syntax : {'\4', '\5', '\2'}) all.push_back(syntax + std::string(text));
  }
  return all;
}

}  // namespace tidemark::fuzz
