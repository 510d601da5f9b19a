#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/postgres/messages.hpp"

namespace tidemark::postgres {

// Frames what a server sends. Rows pass through in pieces, so their size does not matter.
class ReplyReader {
 public:
  // For a message that is not a row. An error or a notice can quote a whole value.
  static constexpr std::size_t max_whole_message_size = std::size_t{256} << 20;

  struct Piece {
    enum class Kind : std::uint8_t {
      need_more,
      rows,       // DataRow and CopyData messages; may start and end inside one
      message,    // one whole message of any other type
      malformed,  // or over the limit; the connection is of no more use
    } kind = Kind::need_more;
    std::string_view bytes;  // for rows and message: the prefix that was used
    Message message;         // for message
  };

  // The caller drops `bytes` of the piece from its input before it calls again.
  Piece next(std::string_view bytes);

  // False after a piece that ended inside a row.
  bool at_boundary() const { return row_left_ == 0; }

 private:
  std::size_t row_left_ = 0;
};

}  // namespace tidemark::postgres
