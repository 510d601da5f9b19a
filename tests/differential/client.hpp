#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "tests/differential/socket.hpp"
#include "tests/differential/text.hpp"
#include "tests/support/connection.hpp"

namespace tidemark::differential {

struct ClientOptions {
  test::Login login;
  std::string socket_path = {};
  std::string identity_file = {};                      // a certificate and key to show in TLS
  std::map<std::string, std::string> parameters = {};  // start-up parameters, or connection attributes
  std::uint32_t capabilities = 0;                      // MySQL: beside those that every login needs
  std::uint8_t collation = 0;                          // MySQL: 0 is utf8mb4
};

// A client that sends exactly the messages that it is told to, and writes each message that it gets as a line. It
// follows replies by itself, so that it shares no mistake with the proxy's readers. Errors start with "error CODE", and
// the end of the connection is the line "closed".
class Client {
 public:
  explicit Client(ClientOptions options);
  virtual ~Client() = default;

  Lines log_in();
  // SQL, or a backslash and messages with " | " between them, as README.md lists them.
  void send(std::string_view action);
  // Until nothing is owed that the server can send without hearing more.
  Lines receive();
  Lines receive_unasked();
  bool has_input(std::chrono::milliseconds within) { return socket_.readable(within); }

  // Asks, over another connection, for the running statement to be stopped.
  virtual void cancel() = 0;
  std::uint32_t id() const { return id_; }  // as the login reported it

 protected:
  virtual void converse_login() = 0;
  virtual void encode(const std::string& verb, std::string_view arguments) = 0;
  virtual void read_owed() = 0;
  virtual void read_unasked() = 0;

  void flush();
  void start_tls() { socket_.start_tls(options_.login.tls_ca, options_.identity_file); }

  ClientOptions options_;
  Socket socket_;
  std::string out_;
  Lines lines_;
  std::uint32_t id_ = 0;

 private:
  Lines record(void (Client::*read)());
};

// Of the database under test; connected, but not logged in.
std::unique_ptr<Client> make_client(const ClientOptions& options);
std::unique_ptr<Client> make_postgres_client(const ClientOptions& options);
std::unique_ptr<Client> make_mysql_client(const ClientOptions& options);

bool is_error(std::string_view line);

}  // namespace tidemark::differential
