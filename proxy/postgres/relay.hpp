#pragma once

#include <boost/container/small_vector.hpp>

#include "proxy/client/relay.hpp"
#include "proxy/postgres/link.hpp"
#include "proxy/postgres/prepared.hpp"

namespace tidemark::postgres {

class Client;

// A message that was sent to a server, and what to do with its answer.
struct Sent {
  enum class Use : std::uint8_t {
    client,         // the client sent it
    own,            // only an error is the client's to see
    optional,       // not even that
    learn_shape,    // a Describe after the client's Parse
    check_shape,    // a Describe after the statement was prepared again
    recheck_shape,  // likewise, where this request does not run the statement
    fail_instead,   // its error is replaced by Tidemark's
  };

  char type = 0;
  Use use = Use::client;
  PreparedPointer statement = {};
  std::uint64_t serial = 0;   // of the Parse on a Replica that this describes
  std::size_t held_from = 0;  // for check_shape: where in `held` the bytes behind it start
};

// Follows a request's messages through the server's answers. ReadyForQuery is left for the client's conclude().
class Relay final : public tidemark::Relay {
 public:
  Relay(Client& client, Pooled& connection);

  Link& link() { return link_; }
  // Where the request's next message goes. Behind a shape that has to be checked first, it waits here.
  std::string& output() { return holding_ ? held_ : link_.output(); }
  void sent(Sent message);
  bool has_sent(char type, const Prepared& statement) const;
  void fail_with(const SqlError& error, bool sync);

 private:
  Step read(std::string_view& in) override;
  bool on_message(const Message& message);
  bool on_error(const Message& message);
  bool on_description(const Message& message, Sent& sent);
  bool on_ready(const Message& message);
  void on_copy_in();
  void on_outdated();
  void show(const Message& message);
  void complete();
  void send_held();
  Client& client();

  Link& link_;
  ReplyReader reader_;
  boost::container::small_vector<Sent, 8> sent_;
  std::size_t next_ = 0;
  std::string held_;
  std::size_t held_from_ = 0;
  bool holding_ = false;
  std::string parameter_types_;
  std::unique_ptr<SqlError> own_error_;
};

}  // namespace tidemark::postgres
