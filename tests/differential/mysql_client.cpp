#include <fmt/core.h>

#include <deque>
#include <stdexcept>

#include "protocol/mysql/handshake.hpp"
#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/password.hpp"
#include "tests/differential/client.hpp"
#include "tests/differential/data.hpp"
#include "tests/differential/mysql_replies.hpp"

namespace tidemark::differential {
namespace {

using namespace mysql;

constexpr std::uint8_t read_only_cursor = 0x01;
constexpr std::uint8_t parameter_count_available = 0x08;

// The parameters of an execution, or a statement's query attributes.
struct Values {
  void add(const std::string& value, std::optional<std::string_view> name) {
    if (count % 8 == 0) nulls += '\0';
    ColumnType type = ColumnType::var_string;
    Writer writer(data);
    if (value == "NULL") {
      nulls.back() = static_cast<char>(nulls.back() | 1 << count % 8);
    } else if (value == "LONG") {
      type = ColumnType::blob;
    } else if (value.find_first_not_of("0123456789") == value.npos) {
      type = ColumnType::int64;
      writer.little<8>(std::stoull(value));
    } else {
      write_lenenc_string(writer, value);
    }
    Writer type_writer(types);
    type_writer.little<2>(static_cast<std::uint8_t>(type));
    if (name) write_lenenc_string(type_writer, *name);
    ++count;
  }

  void write(Writer& writer, bool with_types) const {
    if (count > 0) writer.bytes(nulls).byte(with_types ? 1 : 0).bytes(with_types ? types : "").bytes(data);
  }

  unsigned count = 0;
  std::string nulls;
  std::string types;
  std::string data;
};

class MysqlClient final : public Client {
 public:
  using Client::Client;

  void cancel() override {
    const auto other = make_mysql_client(options_);
    other->log_in();
    other->send(fmt::format("KILL QUERY {}", id_));
    const std::string answer = join(other->receive(), "\n");
    if (!answer.starts_with("ok")) throw std::runtime_error("KILL QUERY got: " + answer);
  }

 private:
  struct Owed {
    Command command;
    std::uint8_t sequence;
    std::string statement;
  };

  bool has(Capabilities capability) const { return (replies_.capabilities & capability) != 0; }
  PluginData answer() const {
    return {challenge_.plugin, scramble(challenge_.plugin, challenge_.data, options_.login.password)};
  }

  void converse_login() override {
    using namespace capability;
    const std::string payload = replies_.read_payload();
    Greeting greeting;
    if (!parse_greeting(payload, greeting, challenge_)) return void(replies_.note_outcome(payload));
    id_ = greeting.connection_id;
    lines_.push_back(fmt::format("greeting {} {} {:#x}", greeting.version, greeting.collation, greeting.status));

    const test::Login& who = options_.login;
    Hello hello{options_.capabilities | long_password | long_flag | protocol_41 | transactions | secure_connection |
                    plugin_auth | plugin_auth_lenenc | connect_attrs | (who.database.empty() ? 0 : connect_with_db),
                options_.collation == 0 ? utf8mb4_general_ci : options_.collation, who.user, who.database};
    Writer attributes(hello.attributes);
    for (const auto& [name, value] : options_.parameters) {
      write_lenenc_string(attributes, name);
      write_lenenc_string(attributes, value);
    }
    replies_.capabilities = hello.capabilities &= greeting.capabilities;
    collation_ = hello.collation;
    if (!who.tls_ca.empty()) {
      hello.capabilities |= ssl;
      replies_.sequence = write_tls_request(out_, replies_.sequence, hello);
      flush();
      start_tls();
    }
    replies_.sequence = write_hello(out_, replies_.sequence, hello, answer());
    authenticate();
  }

  void authenticate() {
    const std::string& password = options_.login.password;
    const auto reply = [this](std::string_view text) {
      replies_.sequence = write_packets(out_, replies_.sequence, text);
    };
    for (;;) {
      flush();
      const std::string payload = replies_.read_payload();
      Reader reader(payload);
      if (const auto challenge = parse_auth_switch(payload)) {
        challenge_ = *challenge;
        reply(answer().data);
      } else if (reader.byte() != marker::more_login_data) {
        return void(replies_.note_outcome(payload));
      } else if (reader.rest() == sha2::password_needed) {
        const bool is_private = !options_.login.tls_ca.empty() || !options_.socket_path.empty();
        reply(is_private ? password + '\0' : std::string(sha2::request_public_key));
      } else if (reader.rest() != sha2::scramble_accepted) {
        reply(encrypt_password(reader.rest(), challenge_.data, password).value());
      }
    }
  }

  void encode(const std::string& verb, std::string_view arguments) override {
    static const std::map<std::string, Command> commands{{"query", Command::query},
                                                         {"attribute", Command::query},
                                                         {"prepare", Command::stmt_prepare},
                                                         {"execute", Command::stmt_execute},
                                                         {"execute-untyped", Command::stmt_execute},
                                                         {"open", Command::stmt_execute},
                                                         {"fetch", Command::stmt_fetch},
                                                         {"long-data", Command::stmt_send_long_data},
                                                         {"reset-statement", Command::stmt_reset},
                                                         {"close", Command::stmt_close},
                                                         {"ping", Command::ping},
                                                         {"init-db", Command::init_db},
                                                         {"reset", Command::reset_connection},
                                                         {"change-user", Command::change_user},
                                                         {"field-list", Command::field_list},
                                                         {"set-option", Command::set_option},
                                                         {"kill", Command::process_kill},
                                                         {"statistics", Command::statistics},
                                                         {"sleep", Command::sleep}};
    if (verb == "file") return void(file_ = arguments);
    if (!commands.contains(verb)) throw std::runtime_error("unknown command: " + verb);
    const Command command = commands.at(verb);
    const std::string statement = command == Command::stmt_prepare ? take_word(arguments) : "";
    std::string payload;
    Writer writer(payload);
    writer.byte(static_cast<std::uint8_t>(command));
    write_arguments(writer, command, verb, arguments);
    const std::uint8_t sequence = write_packets(out_, 0, payload);
    if (has_reply(command)) owed_.push_back({command, sequence, statement});
  }

  void write_arguments(Writer& writer, Command command, const std::string& verb, std::string_view arguments) {
    const auto take_number = [&] { return std::stoul(take_word(arguments)); };
    switch (command) {
      case Command::query:
        if (arguments.contains("session_track_transaction_info")) replies_.tracks_transactions = true;
        return write_query(writer, verb == "attribute", arguments);
      case Command::stmt_execute:
        return write_execute(writer, verb, arguments);
      case Command::change_user:
        return write_change_user(writer, arguments);
      case Command::stmt_fetch:
        writer.little<4>(take_statement(arguments));
        writer.little<4>(take_number());
        break;
      case Command::stmt_send_long_data:
        writer.little<4>(take_statement(arguments));
        writer.little<2>(take_number());
        break;
      case Command::stmt_reset:
      case Command::stmt_close:
        writer.little<4>(take_statement(arguments));
        break;
      case Command::field_list:
        writer.c_string(take_word(arguments));
        break;
      case Command::set_option:
        writer.little<2>(take_number());
        break;
      case Command::process_kill:
        writer.little<4>(take_number());
        break;
      default:
        break;
    }
    writer.bytes(arguments);
  }

  // A statement's id is known only once its preparation has been answered.
  std::uint32_t take_statement(std::string_view& arguments) {
    if (!owed_.empty() && owed_.back().command == Command::stmt_prepare) {
      flush();
      read_owed();
    }
    return statements_.at(take_word(arguments));
  }

  void write_query(Writer& writer, bool with_attribute, std::string_view text) const {
    Values attributes;
    if (with_attribute) {
      const std::string name = take_word(text);
      attributes.add(take_word(text), name);
    }
    if (has(capability::query_attributes)) {
      write_lenenc(writer, attributes.count);
      write_lenenc(writer, 1);
      attributes.write(writer, true);
    }
    writer.bytes(text);
  }

  void write_execute(Writer& writer, const std::string& verb, std::string_view arguments) {
    const bool named = has(capability::query_attributes);
    writer.little<4>(take_statement(arguments));
    writer.byte((verb == "open" ? read_only_cursor : 0) | (named ? parameter_count_available : 0)).little<4>(1);
    Values values;
    for (const std::string& value : split(arguments, " ")) {
      values.add(value, named ? std::optional<std::string_view>("") : std::nullopt);
    }
    if (named) write_lenenc(writer, values.count);
    values.write(writer, verb != "execute-untyped");
  }

  void write_change_user(Writer& writer, std::string_view arguments) {
    test::Login& who = options_.login;
    who.user = take_word(arguments);
    who.database = take_word(arguments);
    who.password = arguments.empty() ? password_of(who.user) : std::string(arguments);
    writer.c_string(who.user);
    write_lenenc_string(writer, answer().data);
    writer.c_string(who.database).little<2>(collation_).c_string(challenge_.plugin).byte(0);
  }

  void read_owed() override {
    while (!owed_.empty()) {
      const Owed owed = owed_.front();
      owed_.pop_front();
      replies_.sequence = owed.sequence;
      if (owed.command == Command::query || owed.command == Command::stmt_execute) {
        replies_.read_results(file_);
      } else if (owed.command == Command::stmt_prepare) {
        statements_[owed.statement] = replies_.read_prepared();
      } else if (owed.command == Command::stmt_fetch || owed.command == Command::field_list) {
        replies_.read_rows();
      } else if (owed.command == Command::change_user) {
        authenticate();
      } else if (owed.command == Command::statistics) {
        lines_.push_back(printable(replies_.read_payload()));
      } else {
        // A ping repeats the count of whatever statement the connection ran last.
        replies_.note_outcome(replies_.read_payload(), owed.command != Command::ping);
      }
    }
  }

  void read_unasked() override {
    replies_.sequence = 0;
    replies_.note_outcome(replies_.read_payload());
  }

  MysqlReplies replies_{socket_, lines_};
  PluginData challenge_;
  std::uint8_t collation_ = 0;
  std::deque<Owed> owed_;
  std::map<std::string, std::uint32_t> statements_;
  std::string file_;
};

}  // namespace

std::unique_ptr<Client> make_mysql_client(const ClientOptions& options) {
  return std::make_unique<MysqlClient>(options);
}

}  // namespace tidemark::differential
