#pragma once

#include <span>
#include <string>

#include "proxy/catalog/facts.hpp"

// One query that looks several objects up. Each row of its answer is the object's index, one of these words, and a
// text.
namespace tidemark::lookup {

inline constexpr std::string_view plain = "plain";        // the same on a Replica
inline constexpr std::string_view unsafe = "unsafe";      // not so, but harmless to the session
inline constexpr std::string_view query = "query";        // it runs the text
inline constexpr std::string_view routine = "routine";    // it runs the text, which is procedural
inline constexpr std::string_view sets_off = "sets off";  // a write to it can run code
inline constexpr std::string_view in_schema =
    "in schema";  // what it means in the schema that the text names is not plain
// The text is a sign, a tab, a schema, a tab and a function: text that holds the sign may call the function.
inline constexpr std::string_view disguise = "disguise";
// Any other word: it may do anything.

std::string postgres_sql(std::span<const ObjectName> objects);
// `database` is the schema of a name without one.
std::string mysql_sql(std::span<const ObjectName> objects, std::string_view database);

}  // namespace tidemark::lookup
