#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "protocol/sql/statement.hpp"

namespace tidemark::sql {

// A session setting that can change what a read answers or whether it fails, and that any user may set.
struct CarriedVariable {
  std::string_view name;
  bool numeric = false;  // MySQL refuses the value of `SELECT @@name` in quotes. Never set for PostgreSQL
};

// The order matters: character_set_connection resets collation_connection, and max_join_size resets sql_big_selects.
// character_set_results can be NULL. `timestamp` and system_versioning_asof change answers too, but cannot be carried:
// what they read as while unset cannot be assigned back.
inline constexpr auto mysql_family_variables = std::to_array<CarriedVariable>({
    {"sql_mode"},
    {"time_zone"},
    {"character_set_client"},
    {"character_set_results"},
    {"character_set_connection"},
    {"collation_connection"},
    {"lc_time_names"},
    {"lc_messages"},
    {"group_concat_max_len", true},
    {"div_precision_increment", true},
    {"sql_select_limit", true},
    {"max_join_size", true},
    {"sql_big_selects", true},
    {"default_week_format", true},
    {"max_sort_length", true},
    {"sort_buffer_size", true},
    {"sql_auto_is_null", true},
    {"sql_safe_updates", true},
    {"lock_wait_timeout", true},
});

template <std::size_t Size>
constexpr auto mysql_family_and(const CarriedVariable (&own)[Size]) {
  std::array<CarriedVariable, mysql_family_variables.size() + Size> all;
  std::copy_n(own, Size, std::copy(mysql_family_variables.begin(), mysql_family_variables.end(), all.begin()));
  return all;
}

inline constexpr auto mysql_carried_variables = mysql_family_and({
    {"block_encryption_mode"},
    {"max_execution_time", true},
    {"cte_max_recursion_depth", true},
    {"max_points_in_geometry", true},
    {"windowing_use_high_precision", true},
});

inline constexpr auto mariadb_carried_variables = mysql_family_and({
    {"old_mode"},
    {"max_statement_time", true},  // has a fraction
    {"max_recursive_iterations", true},
    {"standard_compliant_cte", true},
    {"default_regex_flags"},
});

// Spelled as the server spells them; it ignores their case.
inline constexpr auto postgres_carried_variables = std::to_array<CarriedVariable>({
    {"client_encoding"},
    {"standard_conforming_strings"},
    {"backslash_quote"},
    {"escape_string_warning"},
    {"TimeZone"},
    {"timezone_abbreviations"},
    {"DateStyle"},
    {"IntervalStyle"},
    {"search_path"},
    {"extra_float_digits"},
    {"bytea_output"},
    {"xmlbinary"},
    {"xmloption"},
    {"array_nulls"},
    {"transform_null_equals"},
    {"quote_all_identifiers"},
    {"row_security"},
    {"lc_monetary"},
    {"lc_numeric"},
    {"lc_time"},
    {"default_text_search_config"},
    {"gin_fuzzy_search_limit"},
    {"client_min_messages"},
    {"work_mem"},
    {"lock_timeout"},
    {"statement_timeout"},
});

// What a Replica connection takes over from the client's session. Each exists in MySQL 8.0, MariaDB 10.6 or
// PostgreSQL 13 and later, and they can be assigned in this order in one statement.
constexpr std::span<const CarriedVariable> carried_variables(Dialect dialect) {
  if (dialect == Dialect::mysql) return mysql_carried_variables;
  if (dialect == Dialect::mariadb) return mariadb_carried_variables;
  return postgres_carried_variables;
}

}  // namespace tidemark::sql
