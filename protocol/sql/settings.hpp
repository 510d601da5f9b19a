#pragma once

#include "protocol/sql/cursor.hpp"

// SET, RESET and SHOW. Each function starts at the statement's first word, and need not reach its end.
namespace tidemark::sql {

Verdict take_postgres_set(Cursor& in);
Verdict take_postgres_reset(Cursor& in);
Verdict take_postgres_show(Cursor& in);

// In a routine, `locals` are the variables that it has declared; assigning only to those counts as a read.
Verdict take_mysql_set(Cursor& in, const NameList* locals);
Verdict take_mysql_show(Cursor& in);

// Passes MariaDB's `SET STATEMENT ... FOR`, and objects unless a Replica would do as the Source does.
void take_set_statement_prefix(Cursor& in);

}  // namespace tidemark::sql
