#pragma once

#include <string_view>

#include "protocol/sql/cursor.hpp"

// What the names in a query or an expression refer to: functions, types and variables.
namespace tidemark::sql {

struct Reference {
  Name name;
  const Word* word = nullptr;  // of its last part, if that is not quoted
};

// Passes a name and its qualifiers, of which the last is kept.
inline Reference take_reference(Cursor& in) {
  Reference reference;
  while (true) {
    reference.word = in.token().word;
    reference.name.schema = reference.name.name;
    reference.name.name = in.take();
    if (!in.at(Type::dot) || !in.next().is_label()) return reference;
    in.advance();
  }
}

// PostgreSQL: whether the name can mean something built in.
inline bool in_system_schema(const Name& name) {
  return name.schema.empty() || same_word(name.schema, "pg_catalog") || name.schema == "\"pg_catalog\"";
}

// For a name that is not followed by a bracket.
inline void note_column(Findings& found, const Reference& reference) {
  const Word* word = reference.word;
  if (word == nullptr) return;
  if (word->is(Word::bare)) found.apply(word->call);
  // MariaDB's Oracle mode: sequence.nextval.
  if (needs_source(word->call) && found.dialect() == Dialect::mariadb && !reference.name.schema.empty() &&
      is_any_of(reference.name.name, {"nextval", "currval"})) {
    found.apply(word->call);
  }
}

// For a name before the bracket that `in` is at.
void note_call(const Cursor& in, const Reference& reference, bool after_operand);

// For LOCK IN SHARE MODE, NEXT VALUE FOR and the like, at their first word.
void note_mysql_keyword(const Cursor& in);

void take_type(Cursor& in);
void take_user_variable(Cursor& in, bool assigned);
void take_system_variable(Cursor& in);

// Whether a PostgreSQL string is 'now', 'today' or the like.
bool names_transaction_time(std::string_view literal);

inline bool is_built_in_sampling(std::string_view method) { return is_any_of(method, {"system", "bernoulli"}); }

}  // namespace tidemark::sql
