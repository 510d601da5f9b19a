#pragma once

#include <memory>

#include "protocol/login.hpp"
#include "proxy/client/dispatcher.hpp"
#include "proxy/net/stream.hpp"

namespace tidemark {

// A connection from an application: its login, and the flow of its bytes. Each protocol supplies the rest.
class Client : protected Frontend, private net::Stream::Handler, public std::enable_shared_from_this<Client> {
 public:
  // Past this much in either direction, the side that sends is no longer read.
  static constexpr std::size_t max_backlog = std::size_t{256} << 10;

  virtual ~Client();

  void start(net::Accepted socket);
  void hang_up(const SqlError& why) final;
  void close();
  // Closes it, and stops what it is running.
  void terminate(std::function<void()> done);
  // While the proxy shuts down.
  void leave_if_idle();

  std::uint32_t id() const { return id_; }
  Dispatcher& dispatcher() { return dispatcher_; }

  // For its Relay.
  std::string& out() { return stream_.output(); }
  // Sends what there is of a reply, and stops reading the server while the client does not keep up.
  void stream_reply(Pooled& connection);
  // The server asks for the client's data: COPY IN, or LOAD DATA LOCAL.
  void start_upload();

 protected:
  explicit Client(Worker& worker);

  // Null until the login can start.
  virtual Login* login() = 0;
  virtual void authenticated() = 0;
  // Starts the request at the front of input(), or deals with it. False if it has not all arrived.
  virtual bool next_request() = 0;
  // The request is about to leave the input.
  virtual void before_upload() {}
  // Moves uploaded bytes from `in` to `out`. False once the upload is over.
  virtual bool upload(std::string_view& in, std::string& out) = 0;
  // Adds the end of the reply. False if it need not be sent yet.
  virtual bool conclude() = 0;
  virtual void write_fatal(const SqlError& why) = 0;

  void advance_login();
  // For the frontend's authenticated().
  void log_in(Identity identity, std::string_view application, bool asks_for_source = false);
  void log_in_again();
  void set_application(std::string_view application);
  void welcomed();
  // While the frontend deals with a request itself, and has to wait.
  void hold_requests(bool held);
  void submit(const Request& request, std::size_t size);
  void request_finished() final;
  void pass_on(std::string_view reply) final { out().append(reply); }
  void pump();
  // Wraps a callback so that it is dropped once this client is closed.
  std::function<void()> while_open(std::function<void()> callback);
  void classify(std::string_view text, const sql::Syntax& syntax, Facts& facts);

  std::string_view input() const { return stream_.input(); }
  TlsUse tls_use() const;
  bool closed() const { return closed_; }

  Worker& worker_;
  net::Stream stream_;
  std::uint32_t secret_;

 private:
  void on_input() override;
  void on_drained() override;
  void on_closed(std::string_view why) override;
  void continue_upload();
  void drop_withheld_reply();

  std::uint32_t id_;

 protected:
  Dispatcher dispatcher_;

 private:
  std::unique_ptr<net::Timer> login_timer_;
  std::size_t request_size_ = 0;  // it stays in the input until it is finished, in case it has to be sent again
  bool logging_in_ = true;
  bool mid_reply_ = false;  // part of a message has been sent, so no error can follow
  bool held_ = true;
  bool counted_ = false;
  bool always_source_ = false;
  bool uploading_ = false;
  bool pumping_ = false;
  bool paused_ = false;
  bool closed_ = false;
};

}  // namespace tidemark
