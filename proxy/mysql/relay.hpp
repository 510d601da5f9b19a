#pragma once

#include "protocol/mysql/reply_reader.hpp"
#include "proxy/client/relay.hpp"
#include "proxy/mysql/link.hpp"
#include "proxy/mysql/prepared.hpp"

namespace tidemark::mysql {

class Client;

// Carries the reply to one command, with the status flags and statement id that the client must see.
class Relay final : public tidemark::Relay {
 public:
  // `preparing` is the statement of a COM_STMT_PREPARE.
  Relay(Client* client, Pooled& connection, Command command, bool cursor = false, PreparedPointer preparing = {});

  // The client did not send this COM_STMT_PREPARE. Unless it fails, the client's request is sent after it.
  void precede_request() { precedes_ = true; }
  void finish() override;

 private:
  Step read(std::string_view& in) override;
  void on_outcome(const Piece& piece);
  bool on_error(const Piece& piece, std::string_view raw);
  bool on_prepared(const Piece& piece);
  bool shown() const { return client_ != nullptr && !precedes_; }
  Client& client();

  Link& link_;
  ReplyReader reader_;
  PreparedPointer preparing_;
  bool precedes_ = false;
  std::uint64_t columns_ = 0;  // of its first result
};

}  // namespace tidemark::mysql
