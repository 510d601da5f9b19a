#pragma once

#include <memory>

#include "protocol/postgres/client_login.hpp"
#include "proxy/client/client.hpp"
#include "proxy/postgres/batch.hpp"

namespace tidemark::postgres {

class Link;

class Client final : public tidemark::Client, private Batch::Context {
 public:
  explicit Client(Worker& worker);

  // For its Relay.
  void completed_one() { ++completed_; }
  void command_completed(std::string_view body, Link& link);
  void report(ParameterStatus reported, std::string& to);
  void forget_on_source(Prepared& statement);

 private:
  static constexpr std::size_t max_notifications = std::size_t{16} << 20;

  Login* login() override;
  void authenticated() override;
  void welcome(const Profile& profile) override;
  bool next_request() override;
  bool skip_stray_message();
  void send(Pooled& connection) override;
  void answer(std::span<const std::optional<std::string>> values, bool transaction_had_failed) override;
  bool refuse(const SqlError& error, Pooled* transaction) override;
  bool upload(std::string_view& in, std::string& to) override;
  bool conclude() override;
  bool any_text(const std::function<bool(std::string_view)>& test) override;
  void before_upload() override;
  void remember_completed();
  void write_fatal(const SqlError& why) override { write_error_response(out(), "FATAL", why); }
  void source_attached(Pooled& connection) override;
  void vacate(tidemark::Link& source, bool wrote) override;
  void source_detached() override { statements_.source_lost(); }
  void notified(std::string_view message) override;

  void classify(std::string_view text, Facts& facts) override { tidemark::Client::classify(text, syntax_, facts); }
  bool answers_here(const Facts& facts) const override;
  std::uint64_t parse_context() const override { return parse_context_; }
  std::string_view parameter(std::string_view name) const;
  void reconsider_syntax();
  TransactionStatus status() const;

  std::unique_ptr<ClientLogin> login_;
  std::shared_ptr<const NameValues> told_;  // at login
  NameValues changed_;                      // since then
  sql::Syntax syntax_;
  std::uint64_t parse_context_ = 0;
  Statements statements_;
  Batch batch_;
  std::size_t completed_ = 0;  // of the batch's messages
  std::size_t remembered_ = 0;
  std::string notifications_;
  bool went_to_source_ = false;
  bool prepares_in_sql_ = false;
  bool open_on_source_ = false;  // messages have gone there, and no Sync has followed yet
  bool skipping_ = false;        // after an error, up to the next Sync
};

}  // namespace tidemark::postgres
