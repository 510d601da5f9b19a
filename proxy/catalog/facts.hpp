#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/sql/statement.hpp"

namespace tidemark {

class RoutingRules;

// Something that the catalog can be asked about.
class ObjectName {
 public:
  enum class Type : char {
    relation = 'r',
    function = 'f',
    written = 'w',   // a relation as the target of a write
    triggers = 't',  // all the code that a write in this schema can set off
    disguised =
        'd',  // PostgreSQL: the functions that can be called without their name and brackets, or by a built-in's name
  };

  ObjectName(Type type, std::string_view schema, std::string_view name);
  ObjectName(Type type, const sql::Name& written, sql::Dialect dialect);

  Type type() const { return static_cast<Type>(key_.front()); }
  std::string_view schema() const { return std::string_view(key_).substr(1, name_at_ - 2); }
  std::string_view name() const { return std::string_view(key_).substr(name_at_); }
  const std::string& key() const { return key_; }
  bool maybe_cte() const { return maybe_cte_; }

 private:
  std::string key_;  // the type, the schema, a NUL and the name
  std::size_t name_at_;
  bool maybe_cte_ = false;
};

struct Control {
  sql::Control::Setting setting;
  sql::Control::Action action;
  bool local;
  bool returns_value;
  std::uint16_t parameter;  // if not zero, the value comes with each execution
  std::string value;
  std::string column;
};

sql::Traits& operator|=(sql::Traits& traits, const sql::Traits& more);

// What is known about a statement from its text and the config. It owns its text, and is far smaller than a
// sql::Statement.
struct Facts {
  sql::Kind kind = sql::Kind::other;
  Reason reason = Reason::not_understood;
  sql::Traits traits = {};
  bool fits_replica_transaction = false;  // it can run in a read-only transaction on a Replica
  bool large = false;                     // its text alone would hold up a shared connection
  sql::TransactionModes modes = {};
  std::uint64_t fingerprint = 0;
  std::uint64_t kill_id = 0;
  bool kill_query_only = false;
  std::string prepared_name = {};
  std::vector<ObjectName> objects = {};
  std::vector<std::string> settings = {};  // in lower case
  std::vector<Control> controls = {};

  // Overwrites these facts, and keeps their memory.
  void take(const sql::Statement& statement, const sql::Syntax& syntax, const RoutingRules& rules);
  // For a request of several statements.
  void add(const Facts& next);

  bool names_setting(std::string_view name) const;
  // Statements that differ only in such tags share one prepared statement, on the Source too.
  bool has_tags() const;
  // Whether it names a setting that PostgreSQL does not list.
  bool names_custom_setting() const;
  // MySQL: whether it may set a variable that a capture does not see.
  bool sets_uncarried(sql::Dialect dialect) const;
};

inline bool is_custom_setting(std::string_view name) { return name.contains('.') && !name.starts_with("tidemark."); }

// The traits of code that cannot be seen.
sql::Traits unknown_code();

}  // namespace tidemark
