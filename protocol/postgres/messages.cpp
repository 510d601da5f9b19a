#include "protocol/postgres/messages.hpp"

#include "protocol/bytes.hpp"
#include "protocol/postgres/startup.hpp"

namespace tidemark::postgres {
namespace {

constexpr std::size_t length_size = 4;
constexpr std::uint32_t null_length = 0xFFFF'FFFF;

// The value, if the body held exactly what was read.
template <typename Value>
std::optional<Value> if_exact(const Reader& reader, Value value) {
  if (!reader.ok() || !reader.empty()) return std::nullopt;
  return value;
}

std::optional<std::string_view> parse_text(std::string_view body) {
  Reader reader(body);
  return if_exact(reader, reader.c_string());
}

std::optional<std::string_view> read_value(Reader& reader) {
  const auto length = reader.big<std::uint32_t>();
  if (length == null_length) return std::nullopt;
  return reader.bytes(length);
}

// No codes mean text, and a single code holds for all.
std::optional<std::uint16_t> read_format(Reader& reader, std::size_t index) {
  const std::size_t count = reader.big<std::uint16_t>();
  Reader codes(reader.bytes(2 * count));
  if (count > 1) codes.bytes(2 * index);
  const std::uint16_t code = count == 0 ? 0 : codes.big<std::uint16_t>();
  if (!reader.ok() || !codes.ok()) return std::nullopt;
  return code;
}

// A NUL would end the field early, and what follows would pass for other fields.
void write_field(std::string& out, char code, std::string_view text) {
  out.push_back(code);
  for (const char c : text) out.push_back(c == '\0' ? '?' : c);
  out.push_back('\0');
}

void write_report(std::string& out, char type, std::string_view severity, const SqlError& report) {
  const MessageScope message(out, type);
  write_field(out, 'S', severity);
  write_field(out, 'V', severity);
  write_field(out, 'C', report.sqlstate);
  write_field(out, 'M', report.message);
  out.push_back('\0');
}

void write_target(std::string& out, char type, const Target& target) {
  const MessageScope message(out, type);
  Writer(out).byte(static_cast<std::uint8_t>(target.kind)).c_string(target.name);
}

}  // namespace

Frame frame(std::string_view bytes, std::size_t limit) {
  Frame result;
  if (bytes.size() < header_size) return result;
  Reader reader(bytes);
  result.message.type = static_cast<char>(reader.byte());
  const auto length = reader.big<std::int32_t>();
  if (length < static_cast<std::int32_t>(length_size)) {
    result.status = Frame::Status::malformed;
    return result;
  }
  result.size = static_cast<std::size_t>(length) + 1;
  if (result.size > limit) {
    result.status = Frame::Status::too_large;
  } else if (result.size <= bytes.size()) {
    result.status = Frame::Status::whole;
    result.message.raw = bytes.substr(0, result.size);
    result.message.body = result.message.raw.substr(header_size);
  }
  return result;
}

std::optional<std::string_view> parse_query(std::string_view body) { return parse_text(body); }

std::optional<Parse> parse_parse(std::string_view body) {
  Reader reader(body);
  const Parse parse{reader.c_string(), reader.c_string(), reader.rest()};
  reader.bytes(sizeof(std::uint32_t) * reader.big<std::uint16_t>());
  return if_exact(reader, parse);
}

std::optional<Bind> parse_bind(std::string_view body) {
  Reader reader(body);
  const Bind bind{reader.c_string(), reader.c_string(), reader.bytes(reader.rest().size())};
  return if_exact(reader, bind);
}

std::optional<Target> parse_target(std::string_view body) {
  Reader reader(body);
  const Target target{static_cast<Target::Kind>(reader.byte()), reader.c_string()};
  if (target.kind != Target::Kind::statement && target.kind != Target::Kind::portal) reader.fail();
  return if_exact(reader, target);
}

std::optional<Execute> parse_execute(std::string_view body) {
  Reader reader(body);
  return if_exact(reader, Execute{reader.c_string(), reader.big<std::int32_t>()});
}

std::optional<ErrorResponse> parse_error_response(std::string_view body) {
  Reader reader(body);
  ErrorResponse response;
  while (const std::uint8_t code = reader.byte()) {
    const std::string_view text = reader.c_string();
    // Poolers send only 'S', which a server may translate.
    if (code == 'V' || (code == 'S' && response.severity.empty())) response.severity = text;
    if (code == 'C') response.error.sqlstate = text;
    if (code == 'M') response.error.message = text;
  }
  return if_exact(reader, std::move(response));
}

std::optional<ParameterStatus> parse_parameter_status(std::string_view body) {
  Reader reader(body);
  return if_exact(reader, ParameterStatus{reader.c_string(), reader.c_string()});
}

std::optional<std::string_view> parse_command_complete(std::string_view body) { return parse_text(body); }

std::optional<TransactionStatus> parse_ready_for_query(std::string_view body) {
  if (body != "I" && body != "T" && body != "E") return std::nullopt;
  return static_cast<TransactionStatus>(body.front());
}

std::optional<BackendKey> parse_backend_key(std::string_view body) {
  Reader reader(body);
  return if_exact(reader, BackendKey{reader.big<std::uint32_t>(), reader.big<std::uint32_t>()});
}

std::optional<Row> parse_data_row(std::string_view body) {
  Reader reader(body);
  Row row;
  for (auto left = reader.big<std::uint16_t>(); left > 0 && reader.ok(); --left) row.emplace_back(read_value(reader));
  return if_exact(reader, std::move(row));
}

std::optional<BindParameter> bind_parameter(const Bind& bind, std::size_t index) {
  Reader reader(bind.rest);
  const std::optional<std::uint16_t> format = read_format(reader, index);
  if (!format || index >= reader.big<std::uint16_t>()) return std::nullopt;
  for (std::size_t skipped = 0; skipped < index; ++skipped) read_value(reader);
  const BindParameter parameter{read_value(reader), *format != 0};
  if (!reader.ok()) return std::nullopt;
  return parameter;
}

std::optional<std::uint16_t> bind_result_format(const Bind& bind, std::size_t column) {
  Reader reader(bind.rest);
  read_format(reader, 0);
  for (auto left = reader.big<std::uint16_t>(); left > 0 && reader.ok(); --left) read_value(reader);
  return read_format(reader, column);
}

MessageScope::MessageScope(std::string& out, char type) : MessageScope(out += type) {}

MessageScope::MessageScope(std::string& out) : out_(out), length_at_(out.size()) { out.append(length_size, '\0'); }

MessageScope::~MessageScope() {
  const std::size_t length = out_.size() - length_at_;
  for (std::size_t i = 0; i < length_size; ++i) {
    out_[length_at_ + i] = static_cast<char>(length >> (8 * (length_size - 1 - i)));
  }
}

void write_empty(std::string& out, char type) { const MessageScope message(out, type); }

void write_query(std::string& out, std::string_view text) {
  const MessageScope message(out, frontend::query);
  Writer(out).c_string(text);
}

void write_parse(std::string& out, const Parse& parse) {
  const MessageScope message(out, frontend::parse);
  Writer(out).c_string(parse.name).c_string(parse.text).bytes(parse.types);
}

void write_bind(std::string& out, const Bind& bind) {
  const MessageScope message(out, frontend::bind);
  Writer(out).c_string(bind.portal).c_string(bind.statement).bytes(bind.rest);
}

void write_describe(std::string& out, const Target& target) { write_target(out, frontend::describe, target); }

void write_close(std::string& out, const Target& target) { write_target(out, frontend::close, target); }

void write_execute(std::string& out, const Execute& execute) {
  const MessageScope message(out, frontend::execute);
  Writer(out).c_string(execute.portal).big<4>(static_cast<std::uint32_t>(execute.row_limit));
}

void write_cancel_request(std::string& out, BackendKey key) {
  const MessageScope packet(out);
  Writer(out).big<4>(cancel_request_code).big<4>(key.process).big<4>(key.secret);
}

void write_error_response(std::string& out, std::string_view severity, const SqlError& error) {
  write_report(out, backend::error_response, severity, error);
}

void write_notice_response(std::string& out, std::string_view severity, const SqlError& notice) {
  write_report(out, backend::notice_response, severity, notice);
}

void write_ready_for_query(std::string& out, TransactionStatus status) {
  const MessageScope message(out, backend::ready_for_query);
  out.push_back(static_cast<char>(status));
}

void write_command_complete(std::string& out, std::string_view tag) {
  const MessageScope message(out, backend::command_complete);
  Writer(out).c_string(tag);
}

void write_parameter_status(std::string& out, const ParameterStatus& parameter) {
  const MessageScope message(out, backend::parameter_status);
  Writer(out).c_string(parameter.name).c_string(parameter.value);
}

void write_backend_key(std::string& out, BackendKey key) {
  const MessageScope message(out, backend::key_data);
  Writer(out).big<4>(key.process).big<4>(key.secret);
}

void write_row_description(std::string& out, std::span<const std::string_view> names, std::uint16_t format) {
  constexpr std::uint16_t variable_width = 0xFFFF;
  constexpr std::uint32_t no_type_modifier = 0xFFFF'FFFF;
  const MessageScope message(out, backend::row_description);
  Writer writer(out);
  writer.big<2>(names.size());
  for (const std::string_view name : names) {
    writer.c_string(name).big<4>(0).big<2>(0);  // from no table's column
    writer.big<4>(text_type_oid).big<2>(variable_width).big<4>(no_type_modifier).big<2>(format);
  }
}

void write_data_row(std::string& out, std::span<const std::optional<std::string_view>> values) {
  const MessageScope message(out, backend::data_row);
  Writer writer(out);
  writer.big<2>(values.size());
  for (const auto& value : values) writer.big<4>(value ? value->size() : null_length).bytes(value.value_or(""));
}

void write_parameter_description(std::string& out, std::span<const std::uint32_t> type_oids) {
  const MessageScope message(out, backend::parameter_description);
  Writer writer(out);
  writer.big<2>(type_oids.size());
  for (const std::uint32_t oid : type_oids) writer.big<4>(oid);
}

}  // namespace tidemark::postgres
