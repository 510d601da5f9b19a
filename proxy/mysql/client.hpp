#pragma once

#include <map>
#include <memory>

#include "protocol/mysql/client_login.hpp"
#include "protocol/mysql/command.hpp"
#include "protocol/mysql/reply_reader.hpp"
#include "proxy/client/client.hpp"
#include "proxy/mysql/prepared.hpp"

namespace tidemark::mysql {

class Link;

// Its commands are read in client.cpp, and written to servers in delivery.cpp.
class Client final : public tidemark::Client, private Waiter {
 public:
  explicit Client(Worker& worker);

  // For its Relay.
  void send(Pooled& connection) override;
  void forward(const Piece& outcome, Role from, std::uint64_t columns, std::string& to);
  void command_finished(bool failed, std::uint64_t columns);
  std::uint8_t reply_sequence() const { return sequence_; }

 private:
  // A read that ran on a Replica, in case the next statement asks about its warnings or row count.
  struct LastRead {
    std::string payload;
    PreparedPointer statement;
    std::string types;
    bool followed = false;  // by something else that the Source did not see, and that counts no rows

    void forget() {
      constexpr std::size_t kept_capacity = 1024;
      payload.clear();
      if (payload.capacity() > kept_capacity) payload.shrink_to_fit();
      statement.reset();
      followed = false;
    }
  };

  // client.cpp
  Login* login() override;
  void look_again() override;
  void authenticated() override;
  void welcome(const Profile& profile) override;
  bool next_request() override;
  void take_command(std::string_view payload, std::size_t size);
  void take_query(std::string_view payload, std::size_t size);
  void take_prepare(std::string_view payload, std::size_t size);
  void take_statement_command(std::string_view payload, std::size_t size);
  void take_execute(std::string_view payload, std::size_t size);
  void command_failed();
  void drop_long_data(Prepared& statement);
  bool kill(std::uint64_t id, bool query_only, std::size_t size);
  void reply_now(const std::optional<SqlError>& error, std::size_t size);
  void reconsider() override;
  void answer(std::span<const std::optional<std::string>> values, bool transaction_had_failed) override;
  bool refuse(const SqlError& error, Pooled* transaction) override;
  void before_upload() override { file_ = {}; }
  bool upload(std::string_view& in, std::string& to) override;
  bool conclude() override;
  bool any_text(const std::function<bool(std::string_view)>& test) override;
  void write_fatal(const SqlError& why) override;
  void source_detached() override;
  bool needs_source_connection() const override;
  void vacate(tidemark::Link& source, bool wrote) override;
  std::string_view payload();
  sql::Syntax syntax() const;
  Status session_status() const;

  // delivery.cpp
  bool replay_last_read(Pooled& connection);
  std::uint32_t id_on(Pooled& connection, const PreparedPointer& statement);
  void prepare(Pooled& connection, const PreparedPointer& statement, Client* waiting, bool precedes);
  void execute(Pooled& connection, std::uint32_t id);

  std::unique_ptr<ClientLogin> login_;
  Time give_up_{};  // waiting for a Source to greet like
  Capabilities capabilities_ = 0;
  std::map<std::uint32_t, PreparedPointer> statements_;
  std::uint32_t last_id_ = 0;
  std::size_t long_data_size_ = 0;
  Status source_status_ = 0;
  bool sees_gtids_ = false;  // it has asked for them itself
  bool logged_in_ = false;
  bool set_options_ = false;  // its Source connection no longer has the capabilities that it logged in with
  LastRead last_read_;

  Command command_ = Command::sleep;
  std::uint8_t sequence_ = 0;  // of the reply's first packet
  std::string joined_;         // a payload that came in several packets
  Facts facts_;
  Request request_;
  PreparedPointer statement_;
  std::optional<std::uint64_t> replied_columns_;  // the client knows of them only once the reply is passed on
  FileFramer file_;
};

}  // namespace tidemark::mysql
