#pragma once

#include "protocol/sql/cursor.hpp"

namespace tidemark::sql {

// Passes the whole body of a function or trigger.
Verdict take_routine(Cursor& in);

}  // namespace tidemark::sql
