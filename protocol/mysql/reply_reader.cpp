#include "protocol/mysql/reply_reader.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "protocol/mysql/command.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::size_t max_column_count_size = 4;
constexpr std::size_t min_error_size = 3;

// The header and the first byte of a packet, which together say what it is.
std::optional<std::pair<Header, std::uint8_t>> peek(std::string_view bytes) {
  Reader reader(bytes);
  const Header header = read_header(reader);
  const std::uint8_t first = header.length > 0 ? reader.byte() : 0;
  if (!reader.ok()) return std::nullopt;
  return std::pair{header, first};
}

}  // namespace

ReplyReader::ReplyReader(Command command, Capabilities server, bool cursor_requested)
    : command_(command), server_(server), cursor_requested_(cursor_requested && command == Command::stmt_execute) {
  switch (command) {
    case Command::query:
    case Command::stmt_execute:
    case Command::process_info:
      state_ = State::result;
      break;
    case Command::stmt_prepare:
      state_ = State::prepared;
      break;
    case Command::stmt_fetch:
    case Command::field_list:  // definitions, but not counted: they end as rows do
      state_ = State::rows;
      break;
    case Command::statistics:
      state_ = State::text;
      break;
    default:
      state_ = State::outcome;
  }
}

Piece ReplyReader::next(std::string_view bytes) {
  std::string_view rest = bytes;
  while (state_ != State::done) {
    if (remaining_ == 0) {
      const auto start = peek(rest);
      if (!start) break;
      const auto [header, first] = *start;
      if (!continued_ && !is_opaque(header, first)) {
        if (rest.size() < bytes.size()) break;
        return whole_packet(bytes);
      }
      if (state_ == State::result && !read_column_count(rest.substr(header_size, header.length), header.length)) break;
      rest.remove_prefix(header_size);
      remaining_ = header.length;
      continued_ = header.length == max_payload;
      next_sequence_ = after(header.sequence);
    }
    const std::size_t present = std::min(remaining_, rest.size());
    rest.remove_prefix(present);
    remaining_ -= present;
    if (remaining_ > 0) break;
    if (!continued_) end_opaque();
  }

  Piece piece;
  piece.size = bytes.size() - rest.size();
  if (piece.size > 0) {
    piece.type = Piece::Type::opaque;
    piece.last = state_ == State::done;
  } else if (state_ == State::done || state_ == State::broken) {
    piece.type = Piece::Type::malformed;
  }
  return piece;
}

bool ReplyReader::is_opaque(const Header& header, std::uint8_t first) const {
  if (header.length == 0 || first == marker::error) return false;
  switch (state_) {
    case State::rows:
      // A row that starts with 0xFE has a value of 16 MiB or more, so it fills its first packet.
      return first != marker::eof || header.length == max_payload;
    case State::definitions:
      return first != marker::eof;
    case State::result:
      return first != marker::ok && first != marker::eof && first != marker::local_infile &&
             header.length <= max_column_count_size;
    case State::text:
      return true;
    default:
      return false;
  }
}

bool ReplyReader::read_column_count(std::string_view payload, std::size_t length) {
  if (payload.size() < length) return false;
  Reader reader(payload);
  definitions_left_ = read_lenenc(reader);
  if (reader.ok() && reader.empty() && definitions_left_ > 0) return true;
  state_ = State::broken;
  return false;
}

void ReplyReader::end_opaque() {
  if (state_ == State::result) {
    state_ = State::definitions;
  } else if (state_ == State::text) {
    state_ = State::done;
  } else if (state_ == State::definitions && --definitions_left_ == 0) {
    if ((server_ & capability::deprecate_eof) != 0) {
      leave_definitions();
    } else {
      state_ = State::definitions_eof;
    }
  }
}

void ReplyReader::leave_definitions() {
  if (command_ != Command::stmt_prepare) {
    state_ = State::rows;
    return;
  }
  definitions_left_ = std::exchange(prepared_columns_, 0);
  state_ = definitions_left_ > 0 ? State::definitions : State::done;
}

Piece ReplyReader::whole_packet(std::string_view bytes) {
  Reader reader(bytes);
  const Header header = read_header(reader);
  Piece piece;
  if (state_ != State::broken && header.length > 0 && header.length <= max_whole_payload) {
    piece.payload = reader.bytes(header.length);
    if (!reader.ok()) return piece;
    piece.type = accept(piece);
  } else {
    piece.type = Piece::Type::malformed;
  }
  if (piece.type == Piece::Type::malformed) {
    state_ = State::broken;
    return piece;
  }
  piece.last = state_ == State::done;
  piece.sequence = header.sequence;
  piece.size = header_size + header.length;
  next_sequence_ = after(header.sequence);
  return piece;
}

Piece::Type ReplyReader::accept(Piece& piece) {
  const auto first = static_cast<std::uint8_t>(piece.payload.front());
  if (first == marker::error) {
    state_ = State::done;
    return piece.payload.size() >= min_error_size ? Piece::Type::error : Piece::Type::malformed;
  }
  if (state_ == State::prepared) return accept_prepare_ok(piece.payload);
  if (state_ == State::result && first == marker::local_infile) return Piece::Type::local_infile;
  return accept_ok(piece);
}

Piece::Type ReplyReader::accept_ok(Piece& piece) {
  const std::optional<Ok> ok = parse_ok(piece.payload, server_);
  if (!ok || state_ == State::definitions || (state_ == State::definitions_eof && !ok->eof)) {
    return Piece::Type::malformed;
  }
  piece.ok = *ok;
  // MySQL leaves MORE_RESULTS off the classic EOF that ends a row of OUT parameters, though an OK follows.
  const bool more = (ok->status & status::more_results) != 0 || in_out_parameters_;
  in_out_parameters_ = state_ == State::definitions_eof && (ok->status & status::out_parameters) != 0;
  const bool opened_cursor = cursor_requested_ && (ok->status & status::cursor_exists) != 0 && !more;
  if (state_ == State::definitions_eof && !opened_cursor) {
    leave_definitions();
  } else {
    piece.ends_result = true;
    state_ = more && (command_ == Command::query || command_ == Command::stmt_execute) ? State::result : State::done;
  }
  return ok->eof ? Piece::Type::eof : Piece::Type::ok;
}

Piece::Type ReplyReader::accept_prepare_ok(std::string_view payload) {
  const std::optional<PrepareOk> prepared = parse_prepare_ok(payload);
  if (!prepared) return Piece::Type::malformed;
  prepared_columns_ = prepared->columns;
  definitions_left_ = prepared->parameters;
  state_ = State::definitions;
  if (definitions_left_ == 0) leave_definitions();
  return Piece::Type::prepare_ok;
}

}  // namespace tidemark::mysql
