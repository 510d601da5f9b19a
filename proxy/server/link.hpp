#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/login.hpp"
#include "protocol/mysql/handshake.hpp"
#include "protocol/rows.hpp"
#include "proxy/net/stream.hpp"
#include "proxy/observe/metrics.hpp"
#include "proxy/server/settings.hpp"
#include "routing/cluster.hpp"

namespace tidemark {

class Worker;
using routing::Duration;
using routing::ServerIndex;
using routing::Time;

// The answer to one of Tidemark's own statements.
struct QueryResult {
  std::vector<Row> rows;  // of all its result sets; after an error, of those before it
  std::optional<SqlError> error;
  std::uint16_t last_collation = 0;    // MySQL: of the last column
  std::vector<Heading> headings = {};  // MySQL

  // Empty for a NULL, and for a cell that a server should have sent and did not.
  std::string_view at(std::size_t row, std::size_t column) const {
    if (row >= rows.size() || column >= rows[row].size() || !rows[row][column]) return {};
    return *rows[row][column];
  }
};

// Something that a server connection owes a reply.
class Exchange {
 public:
  enum class Step : std::uint8_t { need_more, done, broken };

  virtual ~Exchange() = default;

  // Removes from `in` what it has used, which is never part of the next reply.
  virtual Step consume(std::string_view& in) = 0;
  // After `done`, when it has left the queue.
  virtual void finish() = 0;
  virtual void lost(const SqlError& why) = 0;

  // Whether a client still waits for it.
  virtual bool has_client() const { return false; }
  // Tells a client that can still ask elsewhere to do so. The reply is then read and dropped.
  virtual void evict() {}
};

// A connection to a server, with the queue of replies that it owes.
class Link : private net::Stream::Handler {
 public:
  class Observer {
   public:
    virtual void on_logged_in() = 0;
    virtual void on_lost(const SqlError& why) = 0;  // once, after the exchanges were told, and not after close()
    virtual void on_idle() {}                       // it owes nothing more
    virtual void on_notification(std::string_view /*message*/) {}

   protected:
    ~Observer() = default;
  };

  using Callback = std::function<void(QueryResult&)>;

  // Closes at once and frees later, so that a Link can be dropped from inside its own callbacks.
  struct Retire {
    void operator()(Link* link) const;
  };
  using Pointer = std::unique_ptr<Link, Retire>;

  virtual ~Link();

  void connect();
  // Tells everything that it owes a reply, then the observer.
  void fail(const SqlError& why);
  // Tells nobody.
  void close();

  // Write a request to output(), say who reads its reply, then flush.
  std::string& output() { return stream_.output(); }
  void expect(std::unique_ptr<Exchange> exchange) { owed_.push_back(std::move(exchange)); }
  net::Stream& stream() { return stream_; }

  // Tidemark's own statements. The callback also hears of a lost connection, as an error.
  virtual void query(std::string_view sql, Callback callback) = 0;
  // One on whose success the request behind it depends: if it fails, so does the connection.
  void prelude(std::string_view sql) { carry(sql, nullptr); }

  // Prepares a new connection for its role, and answers with one value that tells this server from any other.
  virtual void introduce(Role role, Callback callback) = 0;
  // `tables` are checked for being temporary, where the server cannot list those.
  virtual void capture(const std::vector<std::string>& tables, std::function<void(std::optional<Snapshot>)> done) = 0;
  virtual void apply(const Settings* from, const std::shared_ptr<const Settings>& to) = 0;
  // A PostgreSQL transaction refuses some things once it has read, and most once it has failed.
  enum class Start : std::uint8_t { plainly, after_a_read, failed };
  virtual void begin(const sql::TransactionModes& modes, Start start) = 0;
  virtual void set_next_transaction(const sql::TransactionModes& /*modes*/) {}
  virtual void keep_alive() = 0;
  // Gives a Source connection another client's session, of which `autocommit` is a part.
  virtual void take_over(const Settings& from, const std::shared_ptr<const Settings>& to, bool autocommit) = 0;
  // Makes it fit for another client; false if it cannot be.
  virtual bool reset() = 0;
  // Stops what it is running, through another connection.
  virtual void cancel(std::function<void()> done) = 0;

  virtual bool in_transaction() const = 0;  // as of its last reply
  virtual bool transaction_failed() const { return false; }
  virtual sql::Dialect dialect() const = 0;
  virtual std::uint32_t server_thread() const = 0;
  virtual std::string_view server_version() const { return {}; }
  virtual std::optional<mysql::Greeting> greeting() const { return std::nullopt; }
  virtual NameValues reported_parameters() const { return {}; }

  Worker& worker() { return worker_; }
  ServerIndex server() const { return server_; }
  bool closed() const { return closed_; }
  std::size_t owed() const { return owed_.size(); }
  Time head_since() const { return head_since_; }  // when it finished the reply before the first that it owes
  bool has_client() const;
  // Evicts every client, or those behind the first.
  void evict(bool spare_first);

  void notify(std::string_view message) { observer_.on_notification(message); }

  std::function<void()> when_drained;  // for a client whose upload waits for this connection

 protected:
  Link(Worker& worker, ServerIndex server, Observer& observer);

  virtual Login& login() = 0;
  // Bytes that came while nothing was owed. False if the connection is over.
  virtual bool unsolicited(std::string_view& in) = 0;
  virtual void say_goodbye(std::string& out) = 0;

  // A prelude that puts settings in place. If it is refused, they are not tried again for a while.
  void carry(std::string_view sql, std::shared_ptr<const Settings> settings);
  TlsUse tls_use() const;
  bool is_unix() const;

  Worker& worker_;

 private:
  void on_connected() override;
  void on_input() override;
  void on_drained() override;
  void on_closed(std::string_view why) override;
  void advance_login();

  Observer& observer_;
  ServerIndex server_;
  net::Stream stream_;
  std::deque<std::unique_ptr<Exchange>> owed_;
  Time head_since_{};
  bool connected_ = false;
  bool logged_in_ = false;
  bool closed_ = false;
};

SqlError connection_error(std::string message);

}  // namespace tidemark
