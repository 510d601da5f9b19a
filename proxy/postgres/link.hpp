#pragma once

#include "protocol/postgres/reply_reader.hpp"
#include "protocol/postgres/server_login.hpp"
#include "proxy/server/link.hpp"
#include "proxy/server/statement_cache.hpp"

namespace tidemark::postgres {

class Link final : public tidemark::Link {
 public:
  // A shared statement, under a name of Tidemark's.
  struct Handle {
    enum class State : std::uint8_t { parsing, described, doubtful };
    std::string name;
    State state = State::doubtful;
    std::uint64_t shape = 0;
    std::uint64_t serial = 0;  // of its latest Parse
  };

  Link(Worker& worker, ServerIndex server, Observer& observer, const Identity& identity);
  // One that only sends a CancelRequest.
  Link(Worker& worker, ServerIndex server, Observer& observer, BackendKey key);

  void query(std::string_view sql, Callback callback) override;
  void introduce(Role role, Callback callback) override;
  void capture(const std::vector<std::string>& tables, std::function<void(std::optional<Snapshot>)> done) override;
  void apply(const Settings* from, const std::shared_ptr<const Settings>& to) override;
  void begin(const sql::TransactionModes& modes, Start start) override;
  void keep_alive() override;
  void take_over(const Settings& from, const std::shared_ptr<const Settings>& to, bool autocommit) override;
  bool reset() override;
  void cancel(std::function<void()> done) override;

  bool in_transaction() const override { return status != TransactionStatus::idle; }
  bool transaction_failed() const override { return status == TransactionStatus::failed; }
  sql::Dialect dialect() const override { return sql::Dialect::postgres; }
  std::uint32_t server_thread() const override { return server_login().backend_key().process; }
  NameValues reported_parameters() const override { return server_login().server_parameters(); }

  TransactionStatus status = TransactionStatus::idle;
  StatementCache<Handle> statements;
  std::uint64_t parses = 0;

 private:
  Login& login() override { return *login_; }
  bool unsolicited(std::string_view& in) override;
  void say_goodbye(std::string& out) override;
  const ServerLogin& server_login() const { return static_cast<const ServerLogin&>(*login_); }

  std::unique_ptr<Login> login_;
  bool cancels_ = false;
};

}  // namespace tidemark::postgres
