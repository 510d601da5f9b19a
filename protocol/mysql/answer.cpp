#include "protocol/mysql/answer.hpp"

#include <algorithm>

#include "protocol/mysql/command.hpp"
#include "protocol/mysql/outcome.hpp"
#include "protocol/mysql/packet.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::uint8_t fixed_fields_size = 0x0c;
constexpr std::size_t min_column_width = 65532;  // of the widest utf8mb4 VARCHAR; some drivers size buffers by it
constexpr std::uint8_t no_fixed_decimals = 0x1f;
constexpr std::size_t null_bitmap_offset = 2;

// Writes the packets of one reply, and counts them.
class Reply {
 public:
  Reply(std::string& out, const Recipient& to) : out_(out), to_(to) {}

  template <typename Fill>
  void packet(Fill fill) {
    PacketWriter writer(out_, to_.sequence);
    fill(writer);
    to_.sequence = writer.finish();
  }

  void definition(const Cell& cell) {
    packet([&](Writer& writer) {
      // The catalog, the database, the table and the column, the last two with their original names.
      for (const std::string_view name : std::initializer_list<std::string_view>{"def", "", "", "", cell.column, ""}) {
        write_lenenc_string(writer, name);
      }
      writer.byte(fixed_fields_size).little<2>(utf8mb4_general_ci);
      writer.little<4>(std::max(min_column_width, cell.value.value_or("").size()));
      writer.byte(static_cast<std::uint8_t>(ColumnType::var_string)).little<2>(0).byte(no_fixed_decimals).little<2>(0);
    });
  }

  void definitions(std::span<const Cell> cells) {
    for (const Cell& cell : cells) definition(cell);
    if (!cells.empty()) end_definitions();
  }

  void end_definitions() {
    if ((to_.capabilities & capability::deprecate_eof) == 0) eof();
  }

  void eof() { to_.sequence = write_ok(out_, to_.sequence, {.eof = true, .status = to_.status}, to_.capabilities); }

  void prepare_ok(const PrepareOk& prepared) { to_.sequence = write_prepare_ok(out_, to_.sequence, prepared); }

  std::uint8_t next_sequence() const { return to_.sequence; }

 private:
  std::string& out_;
  Recipient to_;
};

template <typename FillRow>
std::uint8_t write_result(std::string& out, const Recipient& to, std::span<const Cell> row, FillRow fill_row) {
  Reply reply(out, to);
  reply.packet([&](Writer& writer) { write_lenenc(writer, row.size()); });
  reply.definitions(row);
  reply.packet(fill_row);
  reply.eof();
  return reply.next_sequence();
}

std::string null_bitmap(std::span<const Cell> row) {
  std::string bitmap((row.size() + null_bitmap_offset + 7) / 8, '\0');
  std::size_t bit = null_bitmap_offset;
  for (const Cell& cell : row) {
    if (!cell.value) bitmap[bit / 8] = static_cast<char>(bitmap[bit / 8] | 1 << bit % 8);
    ++bit;
  }
  return bitmap;
}

}  // namespace

std::uint8_t write_text_result(std::string& out, const Recipient& to, std::span<const Cell> row) {
  return write_result(out, to, row, [row](Writer& writer) {
    for (const Cell& cell : row) {
      if (cell.value) {
        write_lenenc_string(writer, *cell.value);
      } else {
        writer.byte(marker::null);
      }
    }
  });
}

std::uint8_t write_binary_result(std::string& out, const Recipient& to, std::span<const Cell> row) {
  return write_result(out, to, row, [row](Writer& writer) {
    writer.byte(marker::ok).bytes(null_bitmap(row));
    for (const Cell& cell : row) {
      if (cell.value) write_lenenc_string(writer, *cell.value);
    }
  });
}

std::uint8_t write_prepared(std::string& out, const Recipient& to, std::uint32_t statement_id, std::uint16_t parameters,
                            std::span<const Cell> columns) {
  Reply reply(out, to);
  reply.prepare_ok({statement_id, static_cast<std::uint16_t>(columns.size()), parameters});
  for (std::uint16_t i = 0; i < parameters; ++i) reply.definition({"?"});
  if (parameters > 0) reply.end_definitions();
  reply.definitions(columns);
  return reply.next_sequence();
}

}  // namespace tidemark::mysql
