#pragma once

#include <cstdint>

#include "protocol/sql/cursor.hpp"

namespace tidemark::sql {

struct Scan {
  enum class Start : std::uint8_t {
    expression,
    statement,    // a query or an INSERT, UPDATE, DELETE, REPLACE or MERGE
    select_list,  // what follows a SELECT; PL/pgSQL reads every expression so
    definition,   // DDL, where a name before a bracket is a call only in a query or after DEFAULT
    target,       // DDL that starts with the name of a table
  };
  // Where to stop, outside brackets, if the statement does not end first.
  enum class Stop : std::uint8_t {
    never,
    comma,
    comma_or_for,
    copy_direction,  // TO, FROM
    branch,          // THEN, WHEN, LOOP, DO
  };

  Start start = Start::expression;
  Stop stop = Stop::never;
  bool into_variables = false;  // in a routine, INTO names local variables
};

// Passes over queries and expressions, and reports the relations, calls, locks and writes in them.
// It checks no grammar: what the server will refuse may be reported as anything.
void scan(Cursor& in, const Scan& how);

// The verdict on a query or write that has been scanned.
Verdict judge_query(Findings& found);

}  // namespace tidemark::sql
