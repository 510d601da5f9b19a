#include "protocol/postgres/reply_reader.hpp"

#include <algorithm>

#include "protocol/bytes.hpp"

namespace tidemark::postgres {
namespace {

// The size of the row that starts here, or zero if there is no sound header of one. It runs for every row.
std::size_t row_size(std::string_view bytes) {
  if (bytes.size() < header_size || (bytes[0] != backend::data_row && bytes[0] != backend::copy_data)) return 0;
  const std::int64_t size = std::int64_t{Reader(bytes.substr(1)).big<std::int32_t>()} + 1;
  return size < static_cast<std::int64_t>(header_size) ? 0 : static_cast<std::size_t>(size);
}

}  // namespace

ReplyReader::Piece ReplyReader::next(std::string_view bytes) {
  std::size_t end = row_left_;
  while (end < bytes.size()) {
    const std::size_t size = row_size(bytes.substr(end));
    if (size == 0) break;
    end += size;
  }
  if (const std::size_t used = std::min(end, bytes.size()); used > 0) {
    row_left_ = end - used;
    return {Piece::Kind::rows, bytes.substr(0, used), {}};
  }

  const Frame next = frame(bytes, max_whole_message_size);
  if (next.status == Frame::Status::whole) return {Piece::Kind::message, next.message.raw, next.message};
  return {next.status == Frame::Status::need_more ? Piece::Kind::need_more : Piece::Kind::malformed, {}, {}};
}

}  // namespace tidemark::postgres
