#include "tests/differential/client.hpp"

#include <utility>

namespace tidemark::differential {

Client::Client(ClientOptions options)
    : options_(std::move(options)), socket_(options_.login.port, options_.socket_path) {}

Lines Client::log_in() { return record(&Client::converse_login); }

Lines Client::receive() { return record(&Client::read_owed); }

Lines Client::receive_unasked() { return record(&Client::read_unasked); }

void Client::send(std::string_view action) {
  if (action.starts_with('\\')) {
    for (const std::string& message : split(action.substr(1), " | ")) {
      std::string_view arguments = message;
      const std::string verb = take_word(arguments);
      encode(verb, arguments);
    }
  } else {
    encode("query", action);
  }
  flush();
}

void Client::flush() { socket_.write(std::exchange(out_, {})); }

Lines Client::record(void (Client::*read)()) {
  try {
    (this->*read)();
  } catch (const Closed&) {
    lines_.emplace_back("closed");
  }
  return std::exchange(lines_, {});
}

std::unique_ptr<Client> make_client(const ClientOptions& options) {
  return test::on_postgres() ? make_postgres_client(options) : make_mysql_client(options);
}

bool is_error(std::string_view line) { return line.starts_with("error ") || line == "closed"; }

}  // namespace tidemark::differential
