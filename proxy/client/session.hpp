#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/error.hpp"
#include "proxy/client/planner.hpp"
#include "routing/choice.hpp"

namespace tidemark {

// Whose statement this is: Tidemark's own settings on one connection, and the floors that belong to the connection.
// A name's floor is in the store.
class Session {
 public:
  static constexpr std::size_t max_name_size = 1024;
  static constexpr std::size_t max_names_in_transaction = 1024;

  // Takes a request's controls in. `dialect` is for the wording of an error.
  std::optional<SqlError> begin(const Facts& facts, sql::Dialect dialect, Time now);
  std::optional<SqlError> set(const Control& control, sql::Dialect dialect, Time now);
  // `transaction_open`: after the request.
  void end(bool transaction_open);
  void clear_settings();

  // A token that was brought, until the Source's history has been seen to hold it.
  const std::optional<routing::Floor>& unvouched() const { return unvouched_; }
  void accept_token();
  void reject_token();

  ReadMode read_mode() const;
  std::string_view name() const { return name_.current(); }
  std::string_view value(sql::Control::Setting setting) const;
  // Every name that the request may have written for.
  const std::vector<std::string>& names_involved() const { return names_involved_; }

  // Adds the floor that the connection holds for the session, and says whether that is enough, with the name's.
  bool add_floor(Scope scope, routing::Floor& floor) const;
  const routing::Floor& floor_for_token() const { return token_text_.empty() ? connection_ : carried_; }
  // Whether that floor is a session's, as opposed to a part of everyone's.
  bool is_known(Scope scope) const {
    return scope == Scope::connection || !token_.current().empty() || (!token_text_.empty() && !ran_without_token_);
  }
  // A token that came in a tag has served its request then.
  void token_taken() {
    ran_without_token_ = false;
    if (token_.current().empty()) token_text_.clear();
  }

  // `met` is what the server was checked to show.
  void raise(const routing::Floor& met, const routing::Mark& mark);

  routing::Habit habit;

 private:
  struct Layers {
    std::string session;
    std::optional<std::string> local;
    std::optional<std::string> statement;

    const std::string& current() const { return statement ? *statement : local ? *local : session; }
    void set(const Control& control);
  };

  std::optional<SqlError> bring(const Control& control, Time now);
  std::optional<SqlError> involve(std::string_view name);

  Layers name_;
  Layers token_;
  Layers read_;
  bool several_sessions_ = false;  // in this request
  bool clears_settings_ = false;
  std::vector<std::string> names_involved_;

  routing::Floor connection_;
  std::string token_text_;  // the last that was brought
  routing::Floor carried_;  // that token, and what the connection has done since
  std::optional<routing::Floor> unvouched_;
  bool ran_without_token_ = false;  // since a token was last taken
};

SqlError bad_token(std::string_view why);

}  // namespace tidemark
