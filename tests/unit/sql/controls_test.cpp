#include <doctest/doctest.h>

#include <array>
#include <initializer_list>

#include "tests/unit/sql/support.hpp"

namespace tidemark::sql {
namespace {

std::string described(const Control& control, const Syntax& syntax) {
  constexpr std::array actions{"show ", "set ", "compute ", "tag "};
  constexpr std::array settings{"session", "token", "read", "route", "unknown"};
  std::string out = actions.at(static_cast<std::size_t>(control.action));
  out += settings.at(static_cast<std::size_t>(control.setting));
  if (!control.literal.empty()) out += "=" + value_of(control, syntax);
  if (control.parameter != 0) out += "=$" + std::to_string(control.parameter);
  if (control.local) out += " local";
  if (control.returns_value) out += " returning";
  if (!control.column.empty()) out.append(" as ").append(control.column);
  return out;
}

struct Case {
  const char* text;
  Kind kind;
  std::string controls;
};

void check(const Syntax& syntax, std::initializer_list<Case> cases) {
  for (const Case& expected : cases) {
    INFO(std::string(expected.text));
    const Statement statement = classified(expected.text, syntax);
    std::string controls;
    for (const Control& control : statement.controls) {
      controls.append(controls.empty() ? "" : ", ").append(described(control, syntax));
    }
    CHECK(statement.kind == expected.kind);
    CHECK(controls == expected.controls);
    if (statement.kind == Kind::control) CHECK(listed(statement.traits) == "");
  }
}

TEST_CASE("PostgreSQL's controls") {
  check(postgres,
        {
            {"SET tidemark.session = 'it''s';", Kind::control, "set session=it's"},
            {"set session TIDEMARK.Read to Source", Kind::control, "set read=source"},
            {"SET LOCAL \"tidemark.token\" TO $a$x$a$", Kind::control, "set token=x local"},
            {"SET \"tidemark\".\"session\" = 42", Kind::control, "set session=42"},
            {"SET tidemark.session TO DEFAULT", Kind::control, "set session"},
            {"RESET tidemark.session", Kind::control, "set session"},
            {"SET tidemark.sesion = ''", Kind::control, "set unknown="},
            {"SHOW tidemark.route", Kind::control, "show route as tidemark.route"},
            {"SELECT current_setting('tidemark.token', true) AS t", Kind::control, "show token as t"},
            {"SELECT pg_catalog.set_config('tidemark.session', $2::text, true)", Kind::control,
             "set session=$2 local returning as set_config"},
            {"SELECT set_config('tidemark.read', NULL, false) a, current_setting('tidemark.route') b", Kind::control,
             "set read returning as a, show route as b"},
            {"SET tidemark.session = 'a', 'b'", Kind::other, "compute session"},
            {"SET tidemark.session = $1", Kind::other, "compute session"},
            {"SELECT set_config('tidemark.session', 'u' || 1, false)", Kind::source_read,
             "compute session returning as set_config"},
            {"SELECT set_config('tidemark.session', $70000, false)", Kind::source_read,
             "compute session returning as set_config"},
            {"SELECT set_config('tidemark.session', 'a', false), a FROM t", Kind::source_read,
             "set session=a returning as set_config"},
            {"SELECT current_setting('tidemark.token') || 'x'", Kind::source_read, "show token as current_setting"},
            {"SET tidemark.session = 'a'; SELECT 1", Kind::other, "set session=a"},
            {"SELECT app.set_config('tidemark.session', 'a', false)", Kind::read, ""},
            {"SET tidemarks.session = 'a'", Kind::other, ""},
        });
  CHECK(classified("SET tidemark.session = 'a'; SELECT 1", postgres).traits.changes_settings);
}

TEST_CASE("MySQL's controls") {
  check(mysql, {
                   {"SET @tidemark_session = 'it\\'s'", Kind::control, "set session=it's"},
                   {"SET @TIDEMARK_TOKEN := ?, @`tidemark_read` = NULL, @tidemark_session = ?", Kind::control,
                    "set token=$1, set read, set session=$2"},
                   {"SET @tidemark_session = _binary\"a\"", Kind::control, "set session=a"},
                   {"SET @tidemark_x = 42", Kind::control, "set unknown=42"},
                   {"SELECT @tidemark_token", Kind::control, "show token as @tidemark_token"},
                   {"SELECT @tidemark_token AS `t`, @tidemark_route r LIMIT 1;", Kind::control,
                    "show token as `t`, show route as r"},
                   {"SELECT @tidemark_token LIMIT 0", Kind::source_read, "show token as @tidemark_token"},
                   {"SELECT @tidemark_token, a FROM t", Kind::source_read, "show token as @tidemark_token"},
                   {"SELECT 1 INTO @tidemark_session", Kind::source_read, "compute session as @tidemark_session"},
                   {"SET @a = ?, @tidemark_session = ?", Kind::other, "set session=$2"},
                   {"SET @tidemark_session = 'a', autocommit = 0", Kind::other, "set session=a"},
                   {"SET @tidemark_session = 'a' 'b'", Kind::other, "compute session"},
                   {"SET @tidemark_session = concat('u', ?)", Kind::other, "compute session"},
                   {"SET @tidemark = 1", Kind::other, ""},
               });
}

TEST_CASE("tags in comments") {
  for (const Syntax& syntax : {postgres, mysql}) {
    check(syntax, {
                      {"/*tidemark_session='u%2042%2'*/ SELECT 1", Kind::read, "tag session=u 42%2"},
                      {"SELECT 1; /* a='b',Tidemark_Read='source', tidemark_token = 'a\\'+' */", Kind::read,
                       "tag read=source, tag token=a'+"},
                      {"/* don't */ DELETE FROM t /* it's tidemark_x='' */", Kind::write, "tag unknown="},
                      {"SELECT '/*tidemark_read=''source''*/'", Kind::read, ""},
                      {"SELECT 1 /*a=',tidemark_read=',my_tidemark_read='source'*/", Kind::read, ""},
                      {"WITH c /*tidemark_read='stale'*/ AS /**/ (SELECT 1) SELECT 1", Kind::read, "tag read=stale"},
                  });
  }
}

TEST_CASE("tags can be removed, and nothing else changes") {
  CHECK(without_tags("/*tidemark_session='a'*/ SELECT 1", postgres) == "SELECT 1");
  CHECK(without_tags("SELECT 1 /* tidemark_session='a',tidemark_read='b' */;", postgres) == "SELECT 1;");
  CHECK(without_tags("SELECT 1 /*a='b',tidemark_read='c',d='e'*/", mysql) == "SELECT 1 /*a='b',d='e'*/");
  CHECK(without_tags("SELECT 1 /*a='b',tidemark_read='c'*/", mysql) == "SELECT 1 /*a='b'*/");
  CHECK(without_tags("SELECT 1--/*tidemark_read='c'*/1", mysql) == "SELECT 1--/**/1");
  for (const char* text : {"SELECT '/*tidemark_read=''a''*/' /* a */", "SELECT 1 /*tidemark_read='a',! + 1*/"}) {
    CHECK(without_tags(text, mysql) == text);
  }
}

TEST_CASE("literals are read as the server reads them") {
  CHECK(unquote(R"('a\n''')", postgres) == "a\\n'");
  CHECK(unquote(R"(E'\n\101\x41\xg\u00e9\uD83D\uDE00\'')", postgres) == "\nAAxg\xC3\xA9\xF0\x9F\x98\x80'");
  CHECK(unquote("$$a$b$$", postgres) == "a$b");
  CHECK(unquote("\"On\"", postgres) == "On");
  CHECK(unquote(R"("\0\Z\%\q""")", mysql) == std::string("\0\x1A\\%q\"", 6));
  CHECK(unquote(R"('a\')", Syntax{Dialect::mysql, false}) == "a\\");
  CHECK(unquote("", mysql).empty());
}

}  // namespace
}  // namespace tidemark::sql
