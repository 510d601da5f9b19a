#include "proxy/catalog/lookup.hpp"

#include <fmt/core.h>

#include <map>

#include "proxy/mysql/sql_text.hpp"

namespace tidemark::lookup {

// A definition that the user may not see comes back empty, and one written under another sql_mode would be misread.
std::string mysql_sql(std::span<const ObjectName> objects, std::string_view database) {
  struct Group {
    std::string names;
    std::string indexes;
  };
  std::map<std::pair<ObjectName::Type, std::string_view>, Group> groups;
  for (std::size_t index = 0; index < objects.size(); ++index) {
    const ObjectName& object = objects[index];
    Group& group = groups[{object.type(), object.schema()}];
    const char* const separator = group.names.empty() ? "" : ", ";
    group.names += separator + mysql::literal(object.name());
    group.indexes += separator + std::to_string(index);
  }

  std::string sql;
  const auto select = [&](std::string_view what, std::string_view from, std::string_view prefix,
                          std::string_view schema, const Group& group) {
    const std::string name = prefix == "EVENT_OBJECT" ? "EVENT_OBJECT_TABLE" : fmt::format("{}_NAME", prefix);
    sql += fmt::format(
        "SELECT ELT(FIELD({6}, {4}), {5}), {0} FROM information_schema.{1} {2}_SCHEMA = {3} AND {6} IN ({4});", what,
        from, prefix, mysql::literal(schema), group.names, group.indexes, name);
  };
  constexpr std::string_view routine_or_opaque =
      "IF({0} <> '' AND SQL_MODE NOT LIKE '%ANSI_QUOTES%' AND SQL_MODE NOT LIKE '%NO_BACKSLASH%', 'routine', "
      "'opaque'), {0}";
  for (const auto& [key, group] : groups) {
    const ObjectName::Type type = key.first;
    const std::string_view schema = key.second.empty() ? database : key.second;
    if (type == ObjectName::Type::relation) {
      select(
          "IF(TABLE_TYPE <> 'SEQUENCE' AND ENGINE IN ('InnoDB', 'MyISAM', 'Aria', 'RocksDB', 'Archive', 'CSV'), "
          "'plain', 'unsafe'), NULL",
          "TABLES WHERE TABLE_TYPE <> 'VIEW' AND", "TABLE", schema, group);
      select("IF(VIEW_DEFINITION <> '', 'query', 'opaque'), VIEW_DEFINITION", "VIEWS WHERE", "TABLE", schema, group);
    } else if (type == ObjectName::Type::written) {
      select("'sets off', NULL", "VIEWS WHERE", "TABLE", schema, group);
      select("'sets off', NULL", "TRIGGERS WHERE", "EVENT_OBJECT", schema, group);
    } else if (type == ObjectName::Type::function) {
      select(fmt::format(routine_or_opaque, "ROUTINE_DEFINITION"), "ROUTINES WHERE ROUTINE_TYPE = 'FUNCTION' AND",
             "ROUTINE", schema, group);
    } else {
      sql += fmt::format("SELECT ELT(1, {}), {} FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {};",
                         group.indexes, fmt::format(routine_or_opaque, "ACTION_STATEMENT"), mysql::literal(schema));
    }
  }
  sql.pop_back();
  return sql;
}

}  // namespace tidemark::lookup
