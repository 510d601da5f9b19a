#pragma once

#include "protocol/sql/cursor.hpp"

// Statements that the proxy may answer itself. They get their own kind only in a spelling that the server accepts.
// Each function starts at the statement's first word, unless it says otherwise, and need not reach its end.
namespace tidemark::sql {

Verdict take_begin(Cursor& in);
Verdict take_commit_or_rollback(Cursor& in);
// Starts at the word TRANSACTION.
Verdict take_set_transaction(Cursor& in);
Verdict take_deallocate(Cursor& in);
Verdict take_kill(Cursor& in);

}  // namespace tidemark::sql
