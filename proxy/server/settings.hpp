#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/sql/statement.hpp"
#include "proxy/server/identity.hpp"
#include "routing/policy.hpp"

namespace tidemark {

// PostgreSQL cannot list settings such as app.tenant, so a thread asks for every one that it has seen named.
class CustomSettings {
 public:
  static constexpr std::size_t max_names = 256;
  using Set = std::bitset<max_names>;

  // Its index; none if there is no room for it.
  std::optional<std::size_t> learn(std::string_view name) {
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (names_[index] == name) return index;
    }
    if (names_.size() == max_names) return std::nullopt;
    names_.emplace_back(name);
    return names_.size() - 1;
  }

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

// The values that a Source connection ended up with. Equal ones are shared, so their addresses can be compared.
struct Settings {
  NameValues values;  // to put in place on a Replica, in this order; each value is an SQL expression
  std::string role;   // the statements that take the role on
  std::string database;
  std::vector<std::string> search_path;  // PostgreSQL: the schemas that it may stand for
  CustomSettings::Set custom_defined;    // a connection can never undefine these

  sql::Syntax syntax;
  std::uint64_t parse_context = 0;  // MySQL: differs where the same text would be prepared to mean something else
  sql::Isolation isolation = sql::Isolation::read_committed;
  bool read_only = false;
  bool portable = true;            // false if something is set that no Replica connection can take over
  routing::Duration idle_limit{};  // after which the Source hangs up; zero for none

  mutable routing::Time refused_until{};  // a Replica would not take these values

  std::string key() const {
    std::string key = role + '\0' + database + '\0' + std::to_string(idle_limit.count());
    key += {static_cast<char>(isolation), static_cast<char>(read_only), static_cast<char>(portable)};
    for (const auto& [name, value] : values) key.append(1, '\0').append(name).append(1, '\0').append(value);
    return key;
  }
};

// What a Source connection said about its session.
struct Snapshot {
  std::shared_ptr<const Settings> settings;
  std::size_t custom_asked = 0;  // how many of the thread's custom settings it covers
  bool autocommit = true;
  std::vector<std::string> temporary;  // names of temporary tables
};

}  // namespace tidemark
