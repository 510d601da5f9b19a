#pragma once

#include "protocol/sql/cursor.hpp"

namespace tidemark::sql {

// Passes one statement, up to its semicolon or the end of the text. `locals` is given only inside a routine's block.
Verdict take_statement(Cursor& in, const NameList* locals);

}  // namespace tidemark::sql
