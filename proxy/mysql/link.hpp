#pragma once

#include "protocol/mysql/server_login.hpp"
#include "proxy/server/link.hpp"
#include "proxy/server/statement_cache.hpp"

namespace tidemark::mysql {

class Link final : public tidemark::Link {
 public:
  Link(Worker& worker, ServerIndex server, Observer& observer, const Identity& identity);

  void query(std::string_view sql, Callback callback) override;
  void introduce(Role role, Callback callback) override;
  void capture(const std::vector<std::string>& tables, std::function<void(std::optional<Snapshot>)> done) override;
  void apply(const Settings* from, const std::shared_ptr<const Settings>& to) override;
  void begin(const sql::TransactionModes& modes, Start start) override;
  void set_next_transaction(const sql::TransactionModes& modes) override;
  void keep_alive() override;
  void take_over(const Settings& from, const std::shared_ptr<const Settings>& to, bool autocommit) override;
  // COM_RESET_CONNECTION does not bring the session of a login back, so a used connection is closed instead.
  bool reset() override { return false; }
  void cancel(std::function<void()> done) override;

  bool in_transaction() const override { return (status & status::in_transaction) != 0; }
  sql::Dialect dialect() const override {
    return login_.greeting().is_mariadb() ? sql::Dialect::mariadb : sql::Dialect::mysql;
  }
  std::uint32_t server_thread() const override { return login_.greeting().connection_id; }
  std::string_view server_version() const override { return login_.greeting().version; }
  std::optional<Greeting> greeting() const override { return login_.greeting(); }

  Capabilities capabilities() const { return login_.capabilities(); }
  // After a reset.
  void track_gtids();

  Status status = 0;
  StatementCache<std::uint32_t> statements;

 private:
  Login& login() override { return login_; }
  bool unsolicited(std::string_view& in) override;
  void say_goodbye(std::string& out) override;
  void expect_own(Callback callback);

  std::string user_;
  ServerLogin login_;
};

}  // namespace tidemark::mysql
