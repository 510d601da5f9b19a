#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/sql/statement.hpp"
#include "proxy/config/config.hpp"

namespace tidemark {

// The `routing` section, ready for the data path: no method allocates. Patterns are globs with * and ?, and match
// regardless of quotes and of the case of ASCII letters.
class RoutingRules {
 public:
  explicit RoutingRules(const Config::Routing& routing);

  // A pattern with a schema also matches an unqualified name, which may well mean that table.
  bool is_source_table(const sql::Name& table) const;
  // A pattern with a schema matches only a name qualified so: an unqualified one may mean another function.
  bool is_replica_function(const sql::Name& function) const;
  bool is_source_application(std::string_view application) const;

 private:
  struct Pattern {
    explicit Pattern(std::string_view text);
    std::string schema;  // empty: any
    std::string name;
  };

  std::vector<Pattern> source_tables_;
  std::vector<Pattern> replica_functions_;
  std::vector<std::string> source_applications_;
};

}  // namespace tidemark
