#pragma once

#include <fmt/core.h>

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include "proxy/config/config.hpp"

namespace tidemark::outbox {

// Writes statements for the configured database, table and columns.
class Sql {
 public:
  explicit Sql(const Config& config);

  bool postgres() const { return postgres_; }
  std::string_view either(std::string_view postgres, std::string_view mysql) const {
    return postgres_ ? postgres : mysql;
  }

  // Formats, then replaces $table, $now and each $column. Users' text must come through literal().
  template <typename... Args>
  std::string operator()(std::string_view pattern, const Args&... args) const {
    return with_names(fmt::vformat(pattern, fmt::make_format_args(args...)));
  }

  std::string literal(std::string_view text) const;
  // $now plus `time`, which may be negative.
  std::string from_now(std::chrono::microseconds time) const;
  // An expression for a time, as RFC 3339.
  std::string time_text(std::string_view time) const;

  // The statements that make the table.
  std::string schema() const;

 private:
  std::string quoted(std::string_view name) const;
  std::string with_names(std::string_view text) const;

  bool postgres_;
  std::map<std::string_view, std::string> names_;
};

}  // namespace tidemark::outbox
