#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/error.hpp"

// PostgreSQL's messages after login. Parsers take a message's body, and their views point into it.
// Writers append one whole message.
namespace tidemark::postgres {

// Type bytes of what a client sends.
namespace frontend {
inline constexpr char bind = 'B';
inline constexpr char close = 'C';
inline constexpr char copy_data = 'd';
inline constexpr char copy_done = 'c';
inline constexpr char copy_fail = 'f';
inline constexpr char describe = 'D';
inline constexpr char execute = 'E';
inline constexpr char flush = 'H';
inline constexpr char function_call = 'F';
inline constexpr char parse = 'P';
inline constexpr char password = 'p';
inline constexpr char query = 'Q';
inline constexpr char sync = 'S';
inline constexpr char terminate = 'X';
}  // namespace frontend

// Type bytes of what a server sends.
namespace backend {
inline constexpr char authentication = 'R';
inline constexpr char bind_complete = '2';
inline constexpr char close_complete = '3';
inline constexpr char command_complete = 'C';
inline constexpr char copy_both_response = 'W';
inline constexpr char copy_data = 'd';
inline constexpr char copy_done = 'c';
inline constexpr char copy_in_response = 'G';
inline constexpr char copy_out_response = 'H';
inline constexpr char data_row = 'D';
inline constexpr char empty_query_response = 'I';
inline constexpr char error_response = 'E';
inline constexpr char function_call_response = 'V';
inline constexpr char key_data = 'K';
inline constexpr char negotiate_protocol_version = 'v';
inline constexpr char no_data = 'n';
inline constexpr char notice_response = 'N';
inline constexpr char notification_response = 'A';
inline constexpr char parameter_description = 't';
inline constexpr char parameter_status = 'S';
inline constexpr char parse_complete = '1';
inline constexpr char portal_suspended = 's';
inline constexpr char ready_for_query = 'Z';
inline constexpr char row_description = 'T';
}  // namespace backend

inline constexpr std::size_t header_size = 5;                    // the type, and a length that counts itself
inline constexpr std::size_t max_message_size = (1U << 30) + 1;  // a server takes nothing larger
inline constexpr std::uint32_t text_type_oid = 25;

struct Message {
  char type = 0;
  std::string_view body;
  std::string_view raw;  // header and body
};

struct Frame {
  enum class Status : std::uint8_t { need_more, whole, malformed, too_large } status = Status::need_more;
  Message message;       // `type` once the header is there; the rest when whole
  std::size_t size = 0;  // of header and body, once the header is there
};

// The message at the start of `bytes`. `limit` bounds header and body, and is checked on the header alone.
Frame frame(std::string_view bytes, std::size_t limit = max_message_size);

inline constexpr std::string_view no_parameter_types{"\0\0", 2};
inline constexpr std::string_view no_parameters{"\0\0\0\0\0\0", 6};  // and results as text

struct Parse {
  std::string_view name;
  std::string_view text;
  std::string_view types = no_parameter_types;  // as on the wire: the count, then the OIDs
};

struct Bind {
  std::string_view portal;
  std::string_view statement;
  std::string_view rest = no_parameters;  // as on the wire: formats, values and result formats
};

struct BindParameter {
  std::optional<std::string_view> value;  // nothing for NULL
  bool binary = false;
};

// What a Describe or a Close is about.
struct Target {
  enum class Kind : char { statement = 'S', portal = 'P' } kind = Kind::statement;
  std::string_view name;
};

struct Execute {
  std::string_view portal;
  std::int32_t row_limit = 0;  // zero or less: all rows
};

struct ErrorResponse {
  std::string_view severity;  // never translated: ERROR, FATAL, PANIC, WARNING, ...
  SqlError error;

  bool ends_connection() const { return severity == "FATAL" || severity == "PANIC"; }
};

struct ParameterStatus {
  std::string_view name;
  std::string_view value;
};

enum class TransactionStatus : char { idle = 'I', open = 'T', failed = 'E' };

struct BackendKey {
  std::uint32_t process = 0;
  std::uint32_t secret = 0;

  bool operator==(const BackendKey&) const = default;
};

using Row = std::vector<std::optional<std::string>>;

// Each gives nothing for a malformed body.
std::optional<std::string_view> parse_query(std::string_view body);
std::optional<Parse> parse_parse(std::string_view body);
std::optional<Bind> parse_bind(std::string_view body);  // does not look into `rest`
std::optional<Target> parse_target(std::string_view body);
std::optional<Execute> parse_execute(std::string_view body);
std::optional<ErrorResponse> parse_error_response(std::string_view body);  // or a NoticeResponse
std::optional<ParameterStatus> parse_parameter_status(std::string_view body);
std::optional<std::string_view> parse_command_complete(std::string_view body);
std::optional<TransactionStatus> parse_ready_for_query(std::string_view body);
std::optional<BackendKey> parse_backend_key(std::string_view body);
std::optional<Row> parse_data_row(std::string_view body);

// Index 0 is $1. Nothing if there is no such parameter, or the Bind is malformed.
std::optional<BindParameter> bind_parameter(const Bind& bind, std::size_t index);
// The format code that a Bind asks for a result column: 0 for text, 1 for binary.
std::optional<std::uint16_t> bind_result_format(const Bind& bind, std::size_t column);

// Frames what is appended to `out` during its life as one message.
class MessageScope {
 public:
  MessageScope(std::string& out, char type);
  explicit MessageScope(std::string& out);  // a start-up packet, which has no type
  MessageScope(const MessageScope&) = delete;
  ~MessageScope();

 private:
  std::string& out_;
  std::size_t length_at_;
};

// Any message without a body: backend::parse_complete, bind_complete, close_complete, no_data, ...
void write_empty(std::string& out, char type);

void write_query(std::string& out, std::string_view text);
void write_parse(std::string& out, const Parse& parse);
void write_bind(std::string& out, const Bind& bind);
void write_describe(std::string& out, const Target& target);
void write_close(std::string& out, const Target& target);
void write_execute(std::string& out, const Execute& execute);
inline void write_sync(std::string& out) { write_empty(out, frontend::sync); }
inline void write_flush(std::string& out) { write_empty(out, frontend::flush); }
inline void write_terminate(std::string& out) { write_empty(out, frontend::terminate); }
void write_cancel_request(std::string& out, BackendKey key);

void write_error_response(std::string& out, std::string_view severity, const SqlError& error);
void write_notice_response(std::string& out, std::string_view severity, const SqlError& notice);
void write_ready_for_query(std::string& out, TransactionStatus status);
void write_command_complete(std::string& out, std::string_view tag);
void write_parameter_status(std::string& out, const ParameterStatus& parameter);
void write_backend_key(std::string& out, BackendKey key);
// Every column is of type text, whose binary form is the same bytes.
void write_row_description(std::string& out, std::span<const std::string_view> names, std::uint16_t format = 0);
void write_data_row(std::string& out, std::span<const std::optional<std::string_view>> values);
void write_parameter_description(std::string& out, std::span<const std::uint32_t> type_oids);

}  // namespace tidemark::postgres
