#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "protocol/bytes.hpp"
#include "protocol/postgres/server_login.hpp"
#include "tests/differential/client.hpp"

namespace tidemark::differential {
namespace {

namespace backend = postgres::backend;
namespace frontend = postgres::frontend;

constexpr std::uint32_t null_length = 0xffffffff;
constexpr std::uint32_t first_user_oid = 16384;

// Objects that a sequence creates get new OIDs in every run.
std::string oid(Reader& body) {
  const auto value = body.big<std::uint32_t>();
  return value < first_user_oid ? std::to_string(value) : "user";
}

std::string describe_columns(Reader body) {
  std::string line = "columns";
  for (auto count = body.big<std::uint16_t>(); count > 0; --count) {
    line += " " + printable(body.c_string());
    line += "(table " + oid(body);
    line += fmt::format(".{}", body.big<std::int16_t>());
    line += " type " + oid(body);
    line += fmt::format(" size {}", body.big<std::int16_t>());
    line += fmt::format(" modifier {}", body.big<std::int32_t>());
    line += fmt::format(" format {})", body.big<std::int16_t>());
  }
  return line;
}

std::string describe_row(Reader body) {
  Lines values;
  for (auto count = body.big<std::uint16_t>(); count > 0; --count) {
    const auto length = body.big<std::uint32_t>();
    values.push_back(length == null_length ? "NULL" : printable(body.bytes(length)));
  }
  return "row " + join(values, ", ");
}

// Leaves out the place in the server's source code.
std::string describe_report(Reader body) {
  std::map<char, std::string> fields;
  while (const auto field = static_cast<char>(body.byte())) fields[field] = printable(body.c_string());
  std::string line = fmt::format("{} {} {}", fields['C'], fields['S'], fields['M']);
  for (const char field : std::string_view("DHPWstcdn")) {
    if (fields.contains(field)) line += fmt::format(" {}={}", field, fields[field]);
  }
  return line;
}

std::string describe(char type, std::string_view body) {
  switch (type) {
    case backend::row_description:
      return describe_columns(Reader(body));
    case backend::data_row:
      return describe_row(Reader(body));
    case backend::error_response:
      return "error " + describe_report(Reader(body));
    case backend::notice_response:
      return "notice " + describe_report(Reader(body));
    case backend::notification_response:
      return "notification " + printable(body.substr(sizeof(std::uint32_t)));  // without the sender's process id
    case backend::parameter_status:
      return "parameter " + printable(body);
    case backend::command_complete:
      return "complete " + printable(Reader(body).c_string());
    case backend::ready_for_query:
      return "ready " + printable(body);
    default:
      return fmt::format("message {} {}", type, printable(body));
  }
}

bool is_one_of(char type, std::string_view types) { return types.contains(type); }

// The last message of a successful reply to `request`.
std::string_view ends_of(char request) {
  static const std::map<char, std::string_view> ends{{frontend::parse, "1"},
                                                     {frontend::bind, "2"},
                                                     {frontend::close, "3"},
                                                     {frontend::describe, "Tn"},
                                                     {frontend::execute, "CIs"}};
  return ends.contains(request) ? ends.at(request) : "Z";
}

// "-" stands for the unnamed statement or portal.
std::string take_name(std::string_view& arguments) {
  const std::string name = take_word(arguments);
  return name == "-" ? "" : name;
}

void write_values(Writer& writer, std::string_view arguments) {
  const Lines values = split(arguments, " ");
  writer.big<2>(0).big<2>(values.size());
  for (const std::string& value : values) {
    value == "NULL" ? writer.big<4>(null_length) : writer.big<4>(value.size()).bytes(value);
  }
}

class PostgresClient final : public Client {
 public:
  using Client::Client;

  void cancel() override {
    Socket other(options_.login.port, options_.socket_path);
    std::string request;
    postgres::write_cancel_request(request, key_);
    other.write(request);
    other.readable(Socket::silence_limit);  // it is closed once the request has been acted on
  }

 private:
  void converse_login() override {
    static postgres::ScramCache cache;
    const test::Login& who = options_.login;
    postgres::ServerLogin login({who.user,
                                 who.password,
                                 who.database,
                                 {options_.parameters.begin(), options_.parameters.end()},
                                 who.tls_ca.empty() ? TlsUse::never : TlsUse::always},
                                cache);
    for (std::string in;;) {
      std::string_view unread = in;
      const Login::Step step = login.advance(unread, out_);
      in = std::string(unread);
      flush();
      if (step == Login::Step::done) break;
      if (step == Login::Step::failed) {
        return lines_.push_back(fmt::format("error {} {}", login.error().sqlstate, login.error().message));
      }
      step == Login::Step::start_tls ? start_tls() : void(in += socket_.read(1));
    }
    key_ = login.backend_key();
    for (const auto& [name, value] : login.server_parameters()) lines_.push_back(fmt::format("{}={}", name, value));
    std::ranges::sort(lines_);
  }

  void encode(const std::string& verb, std::string_view arguments) override {
    static const std::map<std::string, char> types{
        {"query", frontend::query},       {"parse", frontend::parse},       {"bind", frontend::bind},
        {"bind-binary", frontend::bind},  {"describe", frontend::describe}, {"execute", frontend::execute},
        {"close", frontend::close},       {"sync", frontend::sync},         {"flush", frontend::flush},
        {"data", frontend::copy_data},    {"done", frontend::copy_done},    {"fail", frontend::copy_fail},
        {"call", frontend::function_call}};
    if (verb == "run") {  // as libpq sends a statement without parameters
      encode("parse", "- " + std::string(arguments));
      encode("bind", "- -");
      encode("describe", "P -");
      return encode("execute", "-");
    }
    if (!types.contains(verb)) throw std::runtime_error("unknown message: " + verb);
    const char type = types.at(verb);
    const std::string body = body_of(type, verb == "bind-binary", arguments);
    Writer(out_).byte(static_cast<std::uint8_t>(type)).big<4>(body.size() + 4).bytes(body);
    if (type != frontend::copy_data) owed_ += type;
  }

  static std::string body_of(char type, bool binary_results, std::string_view arguments) {
    std::string body;
    Writer writer(body);
    if (type == frontend::query || type == frontend::copy_fail) {
      writer.c_string(arguments);
    } else if (type == frontend::parse) {
      const Lines name_and_types = split(take_word(arguments), ":");
      std::string_view name = name_and_types.at(0);
      writer.c_string(take_name(name)).c_string(arguments).big<2>(name_and_types.size() - 1);
      for (std::size_t i = 1; i < name_and_types.size(); ++i) writer.big<4>(std::stoul(name_and_types[i]));
    } else if (type == frontend::bind) {
      writer.c_string(take_name(arguments));
      writer.c_string(take_name(arguments));
      write_values(writer, arguments);
      writer.big<2>(1).big<2>(binary_results ? 1 : 0);
    } else if (type == frontend::describe || type == frontend::close) {
      writer.bytes(take_word(arguments));
      writer.c_string(take_name(arguments));
    } else if (type == frontend::execute) {
      writer.c_string(take_name(arguments));
      writer.big<4>(arguments.empty() ? 0 : std::stoul(std::string(arguments)));
    } else if (type == frontend::function_call) {
      writer.big<4>(std::stoul(take_word(arguments)));
      write_values(writer, arguments);
      writer.big<2>(0);
    } else {
      writer.bytes(arguments);
    }
    return body;
  }

  // Forgets the messages that the server ignores, and says whether it will send more.
  bool expects_more() {
    if (copying_in_) {
      const std::size_t end = owed_.find_first_of("cf");
      owed_.erase(1, end);
      if (end == owed_.npos) return false;
      copying_in_ = false;
    }
    owed_.erase(0, skipping_ ? owed_.find(frontend::sync) : owed_.find_first_not_of("Hcf"));
    return owed_.find_first_of("SQFH") != owed_.npos;
  }

  void read_owed() override {
    while (expects_more()) {
      const char type = read_message();
      const char request = owed_.front();
      if (type == backend::copy_in_response) copying_in_ = true;
      if (type == backend::ready_for_query) {
        skipping_ = false;
        owed_.erase(0, owed_.find_first_of("SQF"));  // so that a missing reply shows as a difference, not as a wait
      }
      if (type == backend::error_response && is_one_of(request, "PBCDE")) skipping_ = true;
      if (type == backend::ready_for_query || is_one_of(type, ends_of(request))) owed_.erase(0, 1);
    }
  }

  void read_unasked() override { read_message(); }

  char read_message() {
    const std::string bytes = socket_.read(postgres::header_size);
    Reader header(bytes);
    const auto type = static_cast<char>(header.byte());
    lines_.push_back(describe(type, socket_.read(header.big<std::uint32_t>() - 4)));
    return type;
  }

  postgres::BackendKey key_;
  std::string owed_;  // the types of the messages that are not yet answered
  bool skipping_ = false;
  bool copying_in_ = false;
};

}  // namespace

std::unique_ptr<Client> make_postgres_client(const ClientOptions& options) {
  return std::make_unique<PostgresClient>(options);
}

}  // namespace tidemark::differential
