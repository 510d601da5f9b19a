#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>
#include <string_view>

#include "protocol/sql/statement.hpp"
#include "protocol/sql/words.hpp"

namespace tidemark::sql {

using NameList = boost::container::static_vector<std::string_view, max_names>;

// What is known of the statement being read, as opposed to the whole text.
struct Evidence {
  std::optional<Reason> objection;  // why it is not a plain read
  bool touches_data = false;
  bool writes = false;  // it is, or its WITH leads to, an INSERT, UPDATE, DELETE, REPLACE or MERGE
};

// Collects what the text turns out to hold into a Statement, within that type's limits.
class Findings {
 public:
  Findings(const Syntax& syntax, Statement& result);

  Dialect dialect() const { return dialect_; }
  bool postgres() const { return dialect_ == Dialect::postgres; }
  Statement& result() { return result_; }
  Traits& traits() { return result_.traits; }
  Evidence& evidence() { return evidence_; }

  // The first objection is the one reported.
  void object(Reason reason);
  void apply(Call call);
  void runs_unknown_code();
  // Nothing can be said about the text as a whole.
  void give_up(Reason reason);

  void add_relation(const Name& name);
  void add_function(const Name& name);
  void add_cte(std::string_view name);
  void add_setting(std::string_view name);
  void add_control(const Control& control);
  // A comment that is seen again, after a step back, adds nothing.
  void add_tags(std::string_view comment);

  void finish(Kind kind, Reason reason, std::string_view text);

 private:
  bool holds_state(const Name& relation) const;
  bool is_temporary_schema(std::string_view schema) const;
  bool add_once(boost::container::static_vector<Name, max_names>& names, const Name& name);
  void overflow();

  Dialect dialect_;
  Statement& result_;
  Evidence evidence_;
  std::optional<Reason> gave_up_;
  const char* last_comment_ = nullptr;
  NameList ctes_;
};

}  // namespace tidemark::sql
