#pragma once

#include <cstdint>
#include <string>

#include "protocol/mysql/constants.hpp"
#include "tests/differential/socket.hpp"
#include "tests/differential/text.hpp"

namespace tidemark::differential {

// Reads a MySQL server's replies, and describes each packet in a line.
class MysqlReplies {
 public:
  MysqlReplies(Socket& socket, Lines& lines) : socket_(socket), lines_(lines) {}

  std::string read_payload();
  // Of a statement, up to the last result. A request for a file is answered with `file`.
  void read_results(const std::string& file);
  std::uint32_t read_prepared();  // returns the statement's id, or 0
  // Rows or column definitions up to an EOF, whose status it returns, or up to an error.
  mysql::Status read_rows();
  // Describes an OK, EOF or error, and returns its status.
  mysql::Status note_outcome(std::string_view payload, bool with_warnings = true);

  mysql::Capabilities capabilities = 0;
  std::uint8_t sequence = 0;  // of the next packet in either direction
  bool tracks_transactions = false;

 private:
  mysql::Status read_definitions(std::uint64_t count);
  void send_file(std::string_view file);
  bool has(mysql::Capabilities capability) const { return (capabilities & capability) != 0; }

  Socket& socket_;
  Lines& lines_;
};

}  // namespace tidemark::differential
