#include "protocol/mysql/result_collector.hpp"

#include <fmt/core.h>

namespace tidemark::mysql {
namespace {

constexpr std::uint16_t cr_malformed_packet = 2027;
constexpr std::string_view malformed = "is malformed";
constexpr std::string_view too_large = "is too large";

std::optional<std::string> read_value(Reader& reader) {
  if (!reader.rest().starts_with(static_cast<char>(marker::null))) return std::string(read_lenenc_string(reader));
  reader.byte();
  return std::nullopt;
}

}  // namespace

ResultCollector::ResultCollector(Capabilities server, std::size_t limit)
    : reader_(Command::query, server), limit_(limit) {}

ResultCollector::Step ResultCollector::feed(std::string_view& in) {
  for (;;) {
    const Piece piece = reader_.next(in);
    used_ += piece.size;
    if (used_ > limit_) return give_up(too_large);
    switch (piece.type) {
      case Piece::Type::need_more:
        return Step::need_more;
      case Piece::Type::opaque:
        result_.append(in.substr(0, piece.size));
        break;
      case Piece::Type::ok:
      case Piece::Type::eof:
        status_ = piece.ok.status;
        if (piece.ends_result && !decode_result()) return give_up(used_ > limit_ ? too_large : malformed);
        break;
      case Piece::Type::error:
        error_ = parse_error(piece.payload);
        if (!error_) return give_up(malformed);
        break;
      case Piece::Type::local_infile:
        return give_up("asks for a file");
      default:
        return give_up(malformed);
    }
    in.remove_prefix(piece.size);
    if (piece.last) return Step::done;
  }
}

// The ReplyReader has seen that the packets are whole, and that the count and the definitions agree.
bool ResultCollector::decode_result() {
  if (result_.empty()) return true;
  std::string_view packets = result_;
  std::string scratch;
  const auto next_payload = [&] {
    const Frame found = frame(packets, limit_, scratch);
    packets.remove_prefix(found.state == Frame::State::complete ? found.size : packets.size());
    return Reader(found.payload);
  };

  Reader count = next_payload();
  const std::uint64_t columns = read_lenenc(count);
  Heading heading{.columns = {}, .first_row = rows_.size()};
  for (std::uint64_t i = 0; i < columns; ++i) {
    constexpr int names_before_label = 4;
    Reader definition = next_payload();
    for (int name = 0; name < names_before_label; ++name) read_lenenc_string(definition);
    heading.columns.emplace_back(read_lenenc_string(definition));
    read_lenenc_string(definition);
    definition.byte();
    last_collation_ = definition.little<std::uint16_t>();
  }
  while (!packets.empty()) {
    used_ += sizeof(Row) + columns * sizeof(Row::value_type);
    if (used_ > limit_) return false;
    Reader reader = next_payload();
    Row row(columns);
    for (auto& value : row) value = read_value(reader);
    if (!reader.ok() || !reader.empty()) return false;
    rows_.push_back(std::move(row));
  }
  heading.end_row = rows_.size();
  headings_.push_back(std::move(heading));
  result_.clear();
  return true;
}

ResultCollector::Step ResultCollector::give_up(std::string_view why) {
  error_ = SqlError{"HY000", cr_malformed_packet, fmt::format("tidemark: the server's reply {}", why)};
  return Step::broken;
}

}  // namespace tidemark::mysql
