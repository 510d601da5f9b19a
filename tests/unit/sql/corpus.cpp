#include "tests/unit/sql/corpus.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace tidemark::sql {
namespace {

using Choices = std::vector<std::string_view>;

// Tokens are parted by spaces; a ~ is a space inside a token. A rule's first choice is the quickest way to end.
// A choice that starts with ! needs the Source, and is taken rarely.
const std::map<std::string_view, Choices> grammar{
    {"<text>",
     {"<query>", "<query>", "<query>", "<query> ;", "<query> ; <query>", "COPY ( <query> ) TO STDOUT",
      "COPY <relation> ( a , b ) TO STDOUT", "! <write>", "! <query> ; <write>", "! COPY <relation> FROM STDIN",
      "! COPY ( <write> ) TO STDOUT", "! COPY <relation> TO 'file'", "! WITH <cte> <write>"}},
    {"<write>",
     {"DELETE FROM <relation> RETURNING *", "UPDATE <relation> SET a = <e> RETURNING a",
      "INSERT INTO <relation> ( a ) <query> RETURNING a", "MERGE INTO t USING u ON <e> WHEN MATCHED THEN DELETE"}},
    {"<query>",
     {"<select>", "<select>", "<select> <tail>", "WITH <cte> <select>", "WITH RECURSIVE <cte> , <cte> <select> <tail>",
      "( <query> ) UNION ALL <select>", "<select> EXCEPT ( <query> ) <tail>", "( <select> ) <tail>",
      "! <select> <lock>", "! SELECT <items> INTO <relation> FROM <tables>"}},
    {"<lock>", {"FOR UPDATE", "FOR SHARE", "FOR NO KEY UPDATE NOWAIT", "FOR KEY SHARE OF t SKIP LOCKED"}},
    {"<cte>",
     {"<name> AS ( <query> )", "<name> ( a , b ) AS MATERIALIZED ( <query> )", "<name> AS NOT MATERIALIZED ( <query> )",
      "<name> AS ( <query> ) SEARCH DEPTH FIRST BY a , b SET c", "! <name> AS ( <write> )",
      "! <name> AS MATERIALIZED ( <write> )"}},
    {"<select>",
     {"SELECT <items> FROM <tables>", "SELECT <items>", "SELECT <items> FROM <tables> WHERE <e>",
      "SELECT DISTINCT ON ( <e> ) <items> FROM <tables>", "SELECT FROM <tables> GROUP BY <group> HAVING <e>",
      "SELECT * FROM <tables> WINDOW w AS ( ORDER BY a ) , v AS ( w )", "TABLE <relation>", "TABLE ONLY <relation>",
      "VALUES ( <e> , <e> ) , ( <e> , 1 )"}},
    {"<group>", {"a , b", "CUBE ( a , b ) , <e>", "GROUPING SETS ( ROLLUP ( a ) , ( ) )", "( a , b )"}},
    {"<tail>",
     {"LIMIT 1", "ORDER BY <e> DESC , <name>", "ORDER BY ( <e> ) LIMIT ( <e> ) OFFSET 2",
      "FETCH FIRST ( <e> ) ROWS ONLY", "FOR READ ONLY"}},
    {"<items>", {"<item>", "<item> , <items>"}},
    {"<item>", {"<e>", "<e>", "<e> AS <label>", "<name> . *", "1 <bare>"}},
    {"<label>", {"x", "from", "as", "select", "into", "for", "update", "where", "table", "with", "\"for~update\""}},
    {"<bare>", {"x", "distinct", "select", "join", "only", "lateral", "case", "using", "values", "update", "default"}},
    {"<tables>", {"<table>", "<table>", "<table> , <tables>"}},
    {"<table>",
     {"<relation>", "<relation> <alias>", "ONLY <relation> <alias>", "ONLY ( <relation> )", "<relation> *", "<join>",
      "( <join> )", "( ( <join> ) ) <alias>", "( <query> ) <alias>", "LATERAL ( <query> ) <alias>", "<call> <alias>",
      "LATERAL <call> WITH ORDINALITY <alias>", "ROWS FROM ( <call> , <call> ) <alias>",
      "<relation> TABLESAMPLE SYSTEM ( <e> ) REPEATABLE ( 1 )", "<call> AS ( a int , b varchar ( 9 ) )",
      "! pg_stat_activity", "! pg_catalog . \"pg_locks\""}},
    {"<join>",
     {"<relation> CROSS JOIN <table>", "<table> JOIN <relation> ON <e>", "<table> LEFT JOIN <table> USING ( a , b )",
      "<table> NATURAL FULL OUTER JOIN <table>"}},
    {"<alias>", {"x", "AS x", "x ( a , b )", "AS <name> ( a )", "\"X~y\""}},
    {"<relation>", {"<name>", "<name>", "<name> . <label>", "db . <name> . <name>"}},
    {"<name>", {"t",         "u",     "Orders",      "\"Orders\"", "\"a\"\"b\"",  "\"select\"",
                "\"--\"",    "\"'\"", "caf\xC3\xA9", "a$b$",       "update",      "delete",
                "values",    "rows",  "set",         "time",       "system_time", "materialized",
                "partition", "cube",  "e",           "lock"}},
    {"<call>",
     {"lower ( <e> )", "pg_catalog . lower ( <e> )", "\"lower\" ( <e> )", "<function> ( <e> )", "<function> ( )",
      "<name> . lower ( <e> , <e> )", "! nextval ( 's' )", "! pg_catalog . \"pg_advisory_lock\" ( 1 )",
      "! SET_CONFIG ( 'a.b' , 'c' , false )"}},
    {"<function>",
     {"f", "\"Lower\"", "\"coalesce\"", "filter", "over", "first", "next", "zone", "conflict", "escape", "is", "merge",
      "insert", "sets", "by", "materialized", "repeatable", "system"}},
    {"<e>",
     {"<literal>",
      "<literal>",
      "<name>",
      "<name> . <label>",
      "<call>",
      "<call>",
      "( <e> )",
      "( <query> )",
      "<e> + <e>",
      "<e> AND NOT <e>",
      "EXISTS ( <query> )",
      "( <e> IN ( <e> , <e> ) )",
      "( <e> = ANY ( <query> ) )",
      "( <e> IS DISTINCT FROM <e> )",
      "( a IS NOT DISTINCT FROM <name> )",
      "ARRAY [ <e> , <name> ]",
      "ARRAY ( <query> )",
      "a [ 1 : <e> ]",
      "CASE WHEN <e> THEN <e> ELSE <e> END",
      "CAST ( <e> AS numeric ( 9 , 2 ) )",
      "<e> :: character varying ( 9 )",
      "<e> :: geometry ( point )",
      "<e> :: timestamp ( 3 ) with time zone",
      "EXTRACT ( year FROM <e> )",
      "SUBSTRING ( <e> FROM <name> FOR 2 )",
      "TRIM ( BOTH 'x' FROM <name> , b )",
      "COALESCE ( <e> , <e> )",
      "count ( * ) FILTER ( WHERE <e> ) OVER ( PARTITION BY <e> , b ORDER BY c )",
      "count ( a ) WITHIN GROUP ( ORDER BY <e> )",
      "( a AT TIME ZONE <call> )",
      "( a LIKE 'x' ESCAPE <call> )",
      "( a OPERATOR ( pg_catalog . + ) <call> )",
      "( <e> ) . <label>",
      "( a BETWEEN <call> AND <e> )"}},
    {"<literal>",
     {"1",
      "1.",
      ".5e-3",
      "$1",
      "NULL",
      "''",
      "'~FOR~UPDATE~'",
      "'it''s'",
      "'\\'",
      "E'\\''",
      "e'\\\\'",
      "'/*'",
      "'--'",
      "E'a'\n'\\';~DELETE~FROM~t;~--'",
      "'a'~--~'\n'\\'",
      "$$'$$",
      "$q$~$$~;~$q~$q$",
      "U&'\\0061'",
      "B'01'",
      "N'x'"}},
};

const Choices separators{" ", " ", " ", " ", " ", " ", " ", " ", "\n", "\t", "/**/", " -- ' /*\r", "/* /* ' */ ; */"};

const Choices intruders{"(",     ")",      ",",     ";",    ".",      "'",      "\"", "$$",
                        "/*",    "*/",     "--",    "FROM", "SELECT", "JOIN",   "AS", "FOR",
                        "E",     "UPDATE", "INTO",  "WITH", "TABLE",  "ONLY",   "t",  "f",
                        "WHERE", "LIMIT",  "SHARE", "ALL",  "IS",     "VALUES", "\\", "DISTINCT"};

}  // namespace

void Corpus::expand(std::string_view symbol, int depth) {
  constexpr int deepest = 7;
  const Choices& choices = grammar.at(symbol);
  const bool is_leaf = symbol == "<name>" || symbol == "<literal>" || symbol == "<label>" || symbol == "<function>";
  const auto choose = [&] { return choices[depth < deepest || is_leaf ? below(choices.size()) : 0]; };
  std::string_view choice = choose();
  while (choice[0] == '!' && below(6) != 0) choice = choose();
  while (!choice.empty()) {
    const std::string_view part = choice.substr(0, choice.find(' '));
    choice.remove_prefix(std::min(part.size() + 1, choice.size()));
    if (part == "!") {
      hazardous_ = true;
    } else if (part[0] == '<') {
      expand(part, depth + 1);
    } else {
      tokens_.push_back(part);
    }
  }
}

void Corpus::mutate() {
  const auto place = std::next(tokens_.begin(), static_cast<std::ptrdiff_t>(below(tokens_.size())));
  const std::string_view intruder = intruders[below(intruders.size())];
  switch (below(4)) {
    case 0:
      tokens_.erase(place);
      break;
    case 1:
      tokens_.insert(place, intruder);
      break;
    case 2:
      *place = intruder;
      break;
    default:
      std::swap(*place, tokens_[below(tokens_.size())]);
  }
}

Corpus::Sample Corpus::next() {
  tokens_.clear();
  hazardous_ = false;
  expand("<text>", static_cast<int>(below(4)));
  Sample sample{"", below(2) == 0, hazardous_};
  if (sample.mutated) mutate();
  for (const std::string_view token : tokens_) {
    const bool needs_no_space = token == "(" || token == ")" || token == "," || (sample.mutated && below(40) == 0);
    if (!needs_no_space || below(2) == 0) sample.text += separators[below(separators.size())];
    std::replace_copy(token.begin(), token.end(), std::back_inserter(sample.text), '~', ' ');
  }
  return sample;
}

}  // namespace tidemark::sql
