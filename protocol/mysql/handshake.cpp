#include "protocol/mysql/handshake.hpp"

#include "protocol/mysql/packet.hpp"
#include "protocol/mysql/password.hpp"

namespace tidemark::mysql {
namespace {

constexpr std::uint8_t protocol_version = 10;
constexpr std::size_t nonce_head_size = 8;
// MariaDB keeps its extended capabilities in these two, so zeros turn all of them off.
constexpr std::size_t greeting_filler_size = 10;
constexpr std::size_t hello_filler_size = 23;
constexpr std::size_t tls_request_size = 32;
constexpr std::uint32_t largest_max_allowed_packet = 1U << 30;

bool has(const Hello& hello, Capabilities capability) { return (hello.capabilities & capability) != 0; }

// Some peers leave the NUL off a string that ends the packet.
std::string_view read_final_string(Reader& reader) {
  return !reader.rest().contains('\0') ? reader.bytes(reader.rest().size()) : reader.c_string();
}

std::string_view read_short_answer(Reader& reader, const Hello& hello) {
  return has(hello, capability::secure_connection) ? reader.bytes(reader.byte()) : reader.c_string();
}

// Clients leave out these last fields even when their capabilities announce them.
void read_plugin_and_attributes(Reader& reader, Hello& hello, PluginData& answer) {
  const std::string_view plugin = has(hello, capability::plugin_auth) ? read_final_string(reader) : "";
  answer.plugin = plugin.empty() ? native_password : plugin;
  if (has(hello, capability::connect_attrs) && !reader.empty()) hello.attributes = read_lenenc_string(reader);
}

void write_hello_start(Writer& writer, const Hello& hello) {
  writer.little<4>(hello.capabilities).little<4>(largest_max_allowed_packet).byte(hello.collation);
  writer.bytes(std::string(hello_filler_size, '\0'));
}

}  // namespace

std::string_view Hello::program_name() const {
  for (Reader reader(attributes); !reader.empty();) {
    const std::string_view name = read_lenenc_string(reader);
    const std::string_view value = read_lenenc_string(reader);
    if (name == "program_name") return value;
  }
  return {};
}

bool parse_greeting(std::string_view payload, Greeting& greeting, PluginData& challenge) {
  Reader reader(payload);
  if (reader.byte() != protocol_version) return false;
  greeting.version = reader.c_string();
  greeting.connection_id = reader.little<std::uint32_t>();
  challenge.data = reader.bytes(nonce_head_size);
  reader.byte();
  greeting.capabilities = reader.little<Capabilities, 2>();
  greeting.collation = reader.byte();
  greeting.status = reader.little<Status>();
  greeting.capabilities |= reader.little<Capabilities, 2>() << 16;
  const std::size_t announced_size = reader.byte();  // with a NUL
  reader.bytes(greeting_filler_size);
  challenge.data += reader.bytes(nonce_size - nonce_head_size);
  reader.bytes(announced_size > nonce_size ? announced_size - nonce_size : 1);
  challenge.plugin = read_final_string(reader);
  return reader.ok() && (greeting.capabilities & capability::protocol_41) != 0 &&
         (greeting.capabilities & capability::secure_connection) != 0;
}

std::uint8_t write_greeting(std::string& out, const Greeting& greeting, const PluginData& challenge) {
  Reader nonce(challenge.data);
  PacketWriter packet(out, 0);
  packet.byte(protocol_version).c_string(greeting.version).little<4>(greeting.connection_id);
  packet.c_string(nonce.bytes(nonce_head_size));
  packet.little<2>(greeting.capabilities).byte(greeting.collation).little<2>(greeting.status);
  packet.little<2>(greeting.capabilities >> 16).little<1>(challenge.data.size() + 1);
  packet.bytes(std::string(greeting_filler_size, '\0')).c_string(nonce.rest()).c_string(challenge.plugin);
  return packet.finish();
}

bool parse_hello(std::string_view payload, Capabilities offered, Hello& hello, PluginData& answer) {
  Reader reader(payload);
  hello.capabilities = reader.little<Capabilities>() & offered;
  reader.bytes(4);  // the largest packet that it takes
  hello.collation = reader.byte();
  reader.bytes(hello_filler_size);
  hello.user = reader.c_string();
  answer.data =
      has(hello, capability::plugin_auth_lenenc) ? read_lenenc_string(reader) : read_short_answer(reader, hello);
  if (has(hello, capability::connect_with_db)) hello.database = read_final_string(reader);
  read_plugin_and_attributes(reader, hello, answer);
  return reader.ok() && has(hello, capability::protocol_41);
}

std::uint8_t write_hello(std::string& out, std::uint8_t sequence, const Hello& hello, const PluginData& answer) {
  PacketWriter packet(out, sequence);
  write_hello_start(packet, hello);
  packet.c_string(hello.user);
  write_lenenc_string(packet, answer.data);  // a scramble is short, so its length is one byte in either form
  if (has(hello, capability::connect_with_db)) packet.c_string(hello.database);
  if (has(hello, capability::plugin_auth)) packet.c_string(answer.plugin);
  if (has(hello, capability::connect_attrs)) write_lenenc_string(packet, hello.attributes);
  return packet.finish();
}

bool is_tls_request(std::string_view payload) {
  return payload.size() == tls_request_size && (Reader(payload).little<Capabilities>() & capability::ssl) != 0;
}

std::uint8_t write_tls_request(std::string& out, std::uint8_t sequence, const Hello& hello) {
  PacketWriter packet(out, sequence);
  write_hello_start(packet, hello);
  return packet.finish();
}

bool parse_change_user(std::string_view payload, Hello& hello, PluginData& answer) {
  Reader reader(payload);
  reader.byte();
  hello.user = reader.c_string();
  answer.data = read_short_answer(reader, hello);
  hello.database = reader.c_string();
  if (!reader.empty()) {
    // A login to a server has one byte for the collation, so a larger number cannot be passed on.
    const auto collation = reader.little<std::uint16_t>();
    if (collation > 0 && collation <= 0xff) hello.collation = static_cast<std::uint8_t>(collation);
  }
  read_plugin_and_attributes(reader, hello, answer);
  return reader.ok();
}

std::optional<PluginData> parse_auth_switch(std::string_view payload) {
  Reader reader(payload);
  if (reader.byte() != marker::auth_switch) return std::nullopt;
  // The marker alone asks for the oldest plugin.
  const std::string_view plugin = reader.empty() ? "mysql_old_password" : reader.c_string();
  if (!reader.ok()) return std::nullopt;
  return PluginData{std::string(plugin), std::string(reader.rest().substr(0, nonce_size))};
}

std::uint8_t write_auth_switch(std::string& out, std::uint8_t sequence, const PluginData& challenge) {
  PacketWriter packet(out, sequence);
  packet.byte(marker::auth_switch).c_string(challenge.plugin).c_string(challenge.data);
  return packet.finish();
}

}  // namespace tidemark::mysql
