#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace tidemark::sql {

// Every word that the classifier looks for, in any dialect. Each is followed by one space.
inline constexpr std::string_view keyword_names =
    "abort all alter analyse analyze and as assert atomic authorization begin binary binlog by cache call case cast "
    "chain change char character characteristics charset check checkpoint checksum close cluster comment commit "
    "committed conflict connection constraints continue copy count create cube current_setting deallocate declare "
    "default deferrable delayed delete desc describe discard distinct do drop dual else elseif elsif end errors "
    "exception execute exists exit explain export false fetch first flush for foreach from get global grant group "
    "grouping handler hard having help high_priority hold id if ignore import in insert install into is isolation "
    "iterate "
    "join key kill lateral leave level limit listen load local lock loop low_priority materialized merge move names "
    "next no not notify null on only open operator optimize option or order ordinality partition perform prepare "
    "previous "
    "procedure processlist profile profiles purge query raise read reassign recursive refresh reindex release rename "
    "repair repeat repeatable replace reset resignal restart return returning reverse revoke role rollback rollup "
    "row rows savepoint schema security select serializable session set set_config sets share show shutdown signal "
    "soft sql_calc_found_rows sqlstate start statement status stdout stop straight_join strict system_time table "
    "tables tablesample temp temporary text then time to transaction true truncate uncommitted undo uninstall "
    "unlisten unlock until update use user using vacuum value values varchar variables warnings when where while "
    "window "
    "with work write xa xml zone ";

// A keyword's place in `keyword_names`, counted from 1. Write "select"_kw for one.
using Keyword = std::uint8_t;
inline constexpr Keyword no_keyword = 0;

consteval Keyword operator""_kw(const char* name, std::size_t size) {
  const char* candidate = keyword_names.data();
  for (Keyword place = 1; *candidate != '\0'; ++place, ++candidate) {
    std::size_t same = 0;
    while (same < size && candidate[same] == name[same]) ++same;
    if (same == size && candidate[same] == ' ') return place;
    while (*candidate != ' ') ++candidate;
  }
  throw std::invalid_argument("not in keyword_names");
}

}  // namespace tidemark::sql
