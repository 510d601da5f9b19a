#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/error.hpp"
#include "protocol/mysql/reply_reader.hpp"
#include "protocol/rows.hpp"

namespace tidemark::mysql {

// Decodes the reply to one of the proxy's own text queries, which may be a batch. It also serves for a command that
// is answered by OK or ERR alone.
class ResultCollector {
 public:
  enum class Step : std::uint8_t {
    need_more,
    done,    // the reply is over and the connection is usable; error() tells whether a statement failed
    broken,  // malformed, over the limit or a request for a file: error() says which, and the connection is of no use
  };

  static constexpr std::size_t default_limit = std::size_t{16} << 20;

  // `limit` bounds the reply's bytes and the memory of its rows.
  explicit ResultCollector(Capabilities server, std::size_t limit = default_limit);

  // Removes from `in` what it has used, which is never part of the next reply.
  Step feed(std::string_view& in);

  std::vector<Row>& rows() { return rows_; }  // of all result sets, in order; after an error, of those before it
  std::vector<Heading>& headings() { return headings_; }
  Status status() const { return status_; }  // of the last OK or EOF
  const std::optional<SqlError>& error() const { return error_; }
  std::uint16_t last_collation() const { return last_collation_; }  // of the last column

 private:
  bool decode_result();
  Step give_up(std::string_view why);

  ReplyReader reader_;
  std::size_t limit_;
  std::size_t used_ = 0;
  std::string result_;  // the current result set's column count, definitions and rows, as packets
  std::vector<Row> rows_;
  std::vector<Heading> headings_;
  Status status_ = 0;
  std::uint16_t last_collation_ = 0;
  std::optional<SqlError> error_;
};

}  // namespace tidemark::mysql
