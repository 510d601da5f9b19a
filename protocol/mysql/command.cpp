#include "protocol/mysql/command.hpp"

#include "protocol/mysql/packet.hpp"

namespace tidemark::mysql {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t statement_prefix_size = 5;  // the command and the id
constexpr std::uint64_t max_parameters = 0xffff;
constexpr std::uint8_t cursor_flags = 0x07;
constexpr std::uint8_t parameter_count_follows = 0x08;
constexpr std::uint8_t unsigned_flag = 0x80;
constexpr std::string_view no_attributes = "\0\1"sv;  // none, in one set

struct Type {
  ColumnType code = ColumnType::null;
  bool is_unsigned = false;
};

Type read_type(Reader& reader, bool named) {
  const Type type{static_cast<ColumnType>(reader.byte()), (reader.byte() & unsigned_flag) != 0};
  if (named) read_lenenc_string(reader);
  return type;
}

// Returns the bytes of `count` types.
std::string_view read_types(Reader& reader, std::uint64_t count, bool named) {
  const std::string_view start = reader.rest();
  for (std::uint64_t i = 0; i < count && reader.ok(); ++i) read_type(reader, named);
  return start.substr(0, start.size() - reader.rest().size());
}

std::string_view read_null_bitmap(Reader& reader, std::uint64_t count) {
  if (count > max_parameters) reader.fail();
  return reader.bytes((count + 7) / 8);
}

bool is_null(std::string_view null_bitmap, std::size_t index) {
  return (static_cast<std::uint8_t>(null_bitmap[index / 8]) >> (index % 8) & 1) != 0;
}

bool is_string(ColumnType type) {
  return type == ColumnType::varchar || type == ColumnType::json ||
         (type >= ColumnType::tiny_blob && type <= ColumnType::string);
}

// A type that is not known fails the reader: a wrong guess at its size would find other SQL than the server does.
std::string_view read_value(Reader& reader, ColumnType type) {
  switch (type) {
    case ColumnType::int8:
      return reader.bytes(1);
    case ColumnType::int16:
      return reader.bytes(2);
    case ColumnType::int32:
    case ColumnType::float32:
      return reader.bytes(4);
    case ColumnType::int64:
    case ColumnType::float64:
      return reader.bytes(8);
    case ColumnType::decimal:
    case ColumnType::new_decimal:
    case ColumnType::date:
    case ColumnType::time:
    case ColumnType::datetime:
    case ColumnType::timestamp:
      return read_lenenc_string(reader);
    default:
      if (!is_string(type)) reader.fail();
      return read_lenenc_string(reader);
  }
}

void skip_values(Reader& values, Reader& types, bool named, std::string_view null_bitmap, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Type type = read_type(types, named);
    if (!is_null(null_bitmap, i)) read_value(values, type.code);
  }
}

template <typename Signed>
std::string integer_text(std::string_view bytes, bool is_unsigned) {
  Reader reader(bytes);
  return is_unsigned ? std::to_string(reader.little<std::uint64_t, sizeof(Signed)>())
                     : std::to_string(reader.little<Signed>());
}

std::optional<std::string> value_text(Type type, std::string_view value) {
  if (is_string(type.code)) return std::string(value);
  if (type.code == ColumnType::int8) return integer_text<std::int8_t>(value, type.is_unsigned);
  if (type.code == ColumnType::int16) return integer_text<std::int16_t>(value, type.is_unsigned);
  if (type.code == ColumnType::int32) return integer_text<std::int32_t>(value, type.is_unsigned);
  if (type.code == ColumnType::int64) return integer_text<std::int64_t>(value, type.is_unsigned);
  return std::nullopt;
}

// These two are short enough not to allocate.
std::string command_prefix(Command command) { return {static_cast<char>(command)}; }

std::string statement_prefix(Command command, std::uint32_t statement_id) {
  std::string prefix = command_prefix(command);
  Writer(prefix).little<4>(statement_id);
  return prefix;
}

}  // namespace

std::optional<std::string_view> query_text(std::string_view payload, Capabilities client) {
  Reader reader(payload);
  reader.byte();
  if ((client & capability::query_attributes) != 0) {
    const std::uint64_t count = read_lenenc(reader);
    if (read_lenenc(reader) != 1) return std::nullopt;  // sets of attributes
    if (count > 0) {
      const std::string_view null_bitmap = read_null_bitmap(reader, count);
      if (reader.byte() != 1) return std::nullopt;  // types follow
      Reader types(read_types(reader, count, true));
      skip_values(reader, types, true, null_bitmap, count);
    }
  }
  if (!reader.ok()) return std::nullopt;
  return reader.rest();
}

std::uint8_t write_query(std::string& out, std::string_view sql, Capabilities server) {
  const std::string_view attributes = (server & capability::query_attributes) != 0 ? no_attributes : ""sv;
  return write_packets(out, 0, {command_prefix(Command::query), attributes, sql});
}

std::uint8_t write_command(std::string& out, Command command, std::string_view argument) {
  return write_packets(out, 0, {command_prefix(command), argument});
}

void write_close(std::string& out, std::uint32_t statement_id) {
  write_packets(out, 0, statement_prefix(Command::stmt_close, statement_id));
}

std::optional<std::uint32_t> statement_id_of(std::string_view payload) {
  Reader reader(payload);
  reader.byte();
  const auto statement_id = reader.little<std::uint32_t>();
  if (!reader.ok()) return std::nullopt;
  return statement_id;
}

std::uint8_t write_with_statement_id(std::string& out, std::string_view payload, std::uint32_t statement_id) {
  Reader reader(payload);
  reader.bytes(statement_prefix_size);
  return write_packets(out, 0, {statement_prefix(command_of(payload), statement_id), reader.rest()});
}

std::optional<Execute> parse_execute(std::string_view payload, std::uint16_t parameters, Capabilities client) {
  Execute execute;
  execute.payload = payload;
  execute.parameters = parameters;
  execute.named_types = (client & capability::query_attributes) != 0;

  Reader reader(payload);
  reader.byte();
  execute.statement_id = reader.little<std::uint32_t>();
  const std::uint8_t flags = reader.byte();
  execute.cursor = (flags & cursor_flags) != 0;
  reader.bytes(4);  // the iteration count

  // Query attributes come as further parameters.
  std::uint64_t count = parameters;
  if (execute.named_types && (parameters > 0 || (flags & parameter_count_follows) != 0)) count = read_lenenc(reader);
  if (count < parameters) return std::nullopt;
  if (count > 0) {
    execute.null_bitmap = read_null_bitmap(reader, count);
    if (reader.byte() != 0) {
      execute.types = read_types(reader, parameters, execute.named_types);
      read_types(reader, count - parameters, execute.named_types);
    } else if (count > parameters) {
      return std::nullopt;  // a server does not remember the types of attributes
    }
  }
  execute.values = reader.rest();
  if (!reader.ok()) return std::nullopt;
  return execute;
}

std::uint8_t write_execute(std::string& out, const Execute& execute, std::uint32_t statement_id,
                           std::string_view remembered_types) {
  if (execute.parameters == 0 || !execute.types.empty() || remembered_types.empty()) {
    return write_with_statement_id(out, execute.payload, statement_id);
  }
  std::string_view up_to_flag = execute.payload.substr(statement_prefix_size);
  up_to_flag.remove_suffix(1 + execute.values.size());
  const std::string_view types_follow = "\1";
  return write_packets(out, 0,
                       {statement_prefix(Command::stmt_execute, statement_id), up_to_flag, types_follow,
                        remembered_types, execute.values});
}

std::optional<ParameterText> parameter_text(const Execute& execute, std::string_view remembered_types,
                                            std::uint16_t index) {
  if (index >= execute.parameters) return std::nullopt;
  if (is_null(execute.null_bitmap, index)) return ParameterText{true, {}};

  Reader types(execute.types.empty() ? remembered_types : execute.types);
  Reader values(execute.values);
  skip_values(values, types, execute.named_types, execute.null_bitmap, index);
  const Type type = read_type(types, execute.named_types);
  std::optional<std::string> text = value_text(type, read_value(values, type.code));
  if (!text || !types.ok() || !values.ok()) return std::nullopt;
  return ParameterText{false, std::move(*text)};
}

std::optional<PrepareOk> parse_prepare_ok(std::string_view payload) {
  Reader reader(payload);
  if (reader.byte() != marker::ok) return std::nullopt;
  PrepareOk prepared;
  prepared.statement_id = reader.little<std::uint32_t>();
  prepared.columns = reader.little<std::uint16_t>();
  prepared.parameters = reader.little<std::uint16_t>();
  reader.byte();
  prepared.warnings = reader.little<std::uint16_t>();
  if (!reader.ok()) return std::nullopt;
  return prepared;
}

std::uint8_t write_prepare_ok(std::string& out, std::uint8_t sequence, const PrepareOk& prepared) {
  PacketWriter packet(out, sequence);
  packet.byte(marker::ok).little<4>(prepared.statement_id).little<2>(prepared.columns).little<2>(prepared.parameters);
  packet.byte(0).little<2>(prepared.warnings);
  return packet.finish();
}

}  // namespace tidemark::mysql
