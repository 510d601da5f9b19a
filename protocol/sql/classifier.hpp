#pragma once

#include <string>
#include <string_view>

#include "protocol/sql/statement.hpp"

namespace tidemark::sql {

// Classifies a statement or a batch, in one pass and without allocating. `result` is overwritten.
void classify(std::string_view text, const Syntax& syntax, Statement& result);

// Classifies the body of a PL/pgSQL or MySQL stored function. Its kind is `read` only if it does nothing but
// compute and read; its traits say what else it may do to the session that calls it.
void classify_routine(std::string_view body, const Syntax& syntax, Statement& result);

// Appends a name as the server stores it: without quotes, and in PostgreSQL folded and cut to 63 bytes.
void append_identifier(std::string& out, std::string_view as_written, Dialect dialect);

// The value of a string literal, number or bare word.
std::string unquote(std::string_view literal, const Syntax& syntax);

// The value that a Control sets from its literal.
std::string value_of(const Control& control, const Syntax& syntax);

// The text without Tidemark's tags in its comments, so that statements which differ only in them are equal.
std::string without_tags(std::string_view text, const Syntax& syntax);

// The start of the text as people can be shown it: without comments, and with ? for each literal.
std::string without_literals(std::string_view text, const Syntax& syntax);

}  // namespace tidemark::sql
