#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/mysql/constants.hpp"
#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"

namespace tidemark::mysql {

// The largest payload that is handed over whole. The caller's buffer must be able to grow to this and a header.
inline constexpr std::size_t max_whole_payload = std::size_t{1} << 20;

struct Piece {
  enum class Type : std::uint8_t {
    need_more,     // nothing was consumed; call again with these bytes and more
    opaque,        // column counts, definitions and rows, to pass on as they are; it may end inside a packet
    ok,            // this and the next four are one whole packet each
    eof,           // after definitions, or after rows; in either form
    error,         // always the last
    prepare_ok,    // see parse_prepare_ok()
    local_infile,  // the client sends its file next (see FileFramer); then the reply goes on
    malformed,     // the connection is of no further use
  };
  Type type = Type::need_more;
  bool last = false;          // the reply ends with this piece, which may be an opaque one
  bool ends_result = false;   // an ok, or an eof other than one that only closes definitions
  std::uint8_t sequence = 0;  // of a whole packet
  std::size_t size = 0;       // bytes consumed, with headers
  std::string_view payload;   // of a whole packet
  Ok ok;                      // an ok or eof, parsed
};

// Says where the reply to one command ends, in constant memory. Not for commands without a reply, COM_CHANGE_USER or
// replication; any other that it does not know is expected to get one OK, EOF or ERR.
class ReplyReader {
 public:
  // For COM_STMT_EXECUTE pass Execute::cursor: stored programs can leave CURSOR_EXISTS set in a reply that has rows.
  ReplyReader(Command command, Capabilities server, bool cursor_requested = true);

  // `bytes` starts at the first byte that is not yet consumed.
  Piece next(std::string_view bytes);

  // Whether a packet of the proxy's own, such as an error, can follow what was consumed, and with which number.
  bool at_packet_boundary() const { return remaining_ == 0 && !continued_; }
  std::uint8_t next_sequence() const { return next_sequence_; }

 private:
  enum class State : std::uint8_t { result, prepared, outcome, text, definitions, definitions_eof, rows, done, broken };

  bool is_opaque(const Header& header, std::uint8_t first) const;
  bool read_column_count(std::string_view payload, std::size_t length);
  void end_opaque();
  void leave_definitions();
  Piece whole_packet(std::string_view bytes);
  Piece::Type accept(Piece& piece);
  Piece::Type accept_ok(Piece& piece);
  Piece::Type accept_prepare_ok(std::string_view payload);

  Command command_;
  Capabilities server_;
  bool cursor_requested_;
  State state_;
  std::uint8_t next_sequence_ = 1;
  bool in_out_parameters_ = false;
  bool continued_ = false;              // the current opaque packet is followed by another part of its payload
  std::size_t remaining_ = 0;           // of the current opaque packet
  std::uint64_t definitions_left_ = 0;  // in the current block; in state `result`, in the coming one
  std::uint16_t prepared_columns_ = 0;  // the block that follows a prepared statement's parameters
};

}  // namespace tidemark::mysql
