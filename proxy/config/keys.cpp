#include "proxy/config/keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "protocol/sql/ascii.hpp"
#include "proxy/config/outbox_keys.hpp"
#include "proxy/config/values.hpp"

namespace tidemark::config {
namespace {

constexpr std::uint16_t mysql_listen_port = 6033;
constexpr std::uint16_t postgres_listen_port = 6432;
constexpr const char* loopback = "127.0.0.1";
constexpr unsigned max_threads = 256;
constexpr unsigned max_count = 1'000'000'000;

std::filesystem::path path_of(const Value& value) {
  if (value.text.empty()) throw ConfigError("expected the path of a file");
  return std::filesystem::absolute(value.directory / value.text).lexically_normal();
}

std::string read_secret(Draft& draft, const Value& value) {
  const std::string path = path_of(value).string();
  auto& files = draft.config.secret_files;
  if (!std::ranges::contains(files, path)) files.push_back(path);
  return read_file(path);
}

std::string ca_file(Draft& draft, const Value& value) {
  return value.text == "system" ? value.text : readable_file(draft, value);
}

std::string non_empty(std::string_view text) {
  if (text.empty()) throw ConfigError("it is empty");
  return std::string(text);
}

void set_password(User& user, std::string_view password) {
  if (!user.password.empty()) throw ConfigError("give password or password_file, not both");
  user.password = non_empty(without_final_newline(password));
}

void set_password_from_file(Draft& draft, User& user, const Value& value) {
  const std::string content = read_secret(draft, value);
  const std::string_view password = without_byte_order_mark(without_final_newline(content));
  if (password.find_first_of(std::string_view("\n\0", 2)) != password.npos) {
    throw ConfigError("the file must hold the password alone, on one line, in UTF-8");
  }
  set_password(user, password);
}

unsigned count(const Value& value) { return parse_number(value.text, 1, max_count); }

std::chrono::microseconds positive_duration(const Value& value) {
  const auto duration = parse_duration(value.text);
  if (duration < std::chrono::milliseconds(1)) throw ConfigError("expected at least 1ms");
  return duration;
}

net::Address socket_address(const Draft& draft, const Value& value, std::uint16_t default_port) {
  const bool relative = value.text.starts_with("./") || value.text.starts_with("../");
  return locate_socket(parse_address(relative ? path_of(value).string() : value.text, default_port),
                       draft.config.protocol);
}

// A port alone is on loopback; `:port` and `*:port` are on every IPv4 interface.
Value with_host(Value value) {
  std::string& text = value.text;
  if (text.find_first_not_of("0123456789") == text.npos) text = fmt::format("{}:{}", loopback, text);
  if (text.starts_with('*')) text.replace(0, 1, "0.0.0.0");
  if (text.rfind(':') == 0) text.insert(0, "0.0.0.0");
  return value;
}

std::uint16_t listen_port(Protocol protocol) {
  return protocol == Protocol::mysql ? mysql_listen_port : postgres_listen_port;
}

void set_source(Draft& draft, const Value& value) {
  DatabaseUrl& url = draft.url = parse_database_url(value.text);
  if (url.user.empty()) throw ConfigError("the URL names no user, as in postgres://user:password@host/database");
  const auto locate = [&](std::string& file, auto find) {
    if (!file.empty()) file = find(draft, Value{file, value.where, value.directory});
  };
  locate(url.tls.ca_file, ca_file);
  locate(url.tls.cert_file, readable_file);
  locate(url.tls.key_file, readable_file);

  Config& config = draft.config;
  config.protocol = url.protocol;
  config.source = url.address;
  config.database = url.database;
  config.tls.servers = url.tls;
  config.listen = {{loopback, listen_port(url.protocol)}};
}

void add_replica(Draft& draft, const Value& value) {
  if (value.text.contains("://")) {
    throw ConfigError("give a host or host:port, not a URL: Replicas take their users and database from `source`");
  }
  auto& replicas = draft.config.replicas;
  const net::Address address = socket_address(draft, value, draft.url.port);
  if (address == draft.config.source) throw ConfigError("this server is already listed as `source`");
  if (std::ranges::contains(replicas, address)) throw ConfigError("this server is listed twice");
  if (replicas.size() == max_replicas) throw ConfigError(fmt::format("there can be at most {} Replicas", max_replicas));
  replicas.push_back(address);
}

void add_listen(Draft& draft, const Value& value) {
  Config& config = draft.config;
  const net::Address address = socket_address(draft, with_host(value), listen_port(config.protocol));
  if (std::ranges::contains(config.listen, address)) throw ConfigError("it is listed twice");
  config.listen.push_back(address);
}

void set_http(Draft& draft, const Value& value) {
  const std::string word = sql::lower_case(value.text);
  if (word == "off" || word == "false" || word == "no" || word == "none") return draft.config.http.reset();
  if (word == "on" || word == "true" || word == "yes") return;
  draft.config.http = parse_address(with_host(value).text, http_port);
  if (draft.config.http->is_unix()) throw ConfigError("expected host:port or off");
}

void set_store(Draft& draft, const Value& value) {
  using Store = Config::Sessions::Store;
  const std::string word = sql::lower_case(trim(expand_variables(value.text)));
  auto& sessions = draft.config.sessions;
  sessions.store = word == "memory" ? Store::memory : word == "none" ? Store::none : Store::redis;
  if (sessions.store == Store::redis) sessions.redis = parse_redis_url(value.text);
}

// Refuses what would quietly match nothing.
std::string name_pattern(const Value& value) {
  for (const std::string_view mistake : {"%", "(", ";", "\u201c", "\u2018"}) {
    if (value.text.contains(mistake)) {
      throw ConfigError(fmt::format("a pattern is a name in which * and ? are wildcards; it cannot hold {}", mistake));
    }
  }
  if (std::count(value.text.begin(), value.text.end(), '.') > 1 || value.text.ends_with('.')) {
    throw ConfigError("expected name or schema.name");
  }
  return value.text;
}

// Neither the file's key nor the URL may quietly undo what the other says about TLS. A flag may.
template <typename T>
void set_server_tls(Draft& draft, const Value& value, T net::ConnectTls::* field, const T& wanted) {
  const T& in_url = draft.url.tls.*field;
  if (in_url != net::ConnectTls{}.*field && in_url != wanted && !value.directory.empty()) {
    throw ConfigError("the `source` URL says otherwise; keep one of the two");
  }
  draft.config.tls.servers.*field = wanted;
}

using Text = Key::Text;
using net::ConnectTls;

#define TIDEMARK_DO(statement) [](Draft& draft, const Value& value) { statement; }
#define TIDEMARK_SET(field, ...) [](Draft& draft, const Value& value) { draft.config.field = __VA_ARGS__; }
#define TIDEMARK_CLEAR(field) Text::plain, [](Draft& draft) { draft.config.field.clear(); }
#define TIDEMARK_LIST(field, item) TIDEMARK_DO(draft.config.field.push_back(item)), TIDEMARK_CLEAR(field)

// clang-format off
const Key proxy_keys[] = {
  {"source", set_source, Text::url},
  {"password", TIDEMARK_DO(set_password(draft.source_user, value.text)), Text::password},
  {"password_file", TIDEMARK_DO(set_password_from_file(draft, draft.source_user, value))},
  {"replicas", add_replica, TIDEMARK_CLEAR(replicas)},
  {"listen", add_listen, TIDEMARK_CLEAR(listen)},
  {"http", set_http},
  {"threads", TIDEMARK_SET(threads, parse_number(value.text, 1, max_threads))},
  {"log.level", TIDEMARK_SET(log_level, parse_choice<Config::LogLevel>(value.text,
      {{"debug", Config::LogLevel::debug}, {"info", Config::LogLevel::info}, {"warning", Config::LogLevel::warning},
       {"warn", Config::LogLevel::warning}, {"error", Config::LogLevel::error}}))},
  {"log.format", TIDEMARK_SET(log_json, parse_choice<bool>(value.text, {{"text", false}, {"json", true}}))},
  {"shutdown.delay", TIDEMARK_SET(shutdown_delay, parse_duration(value.text))},
  {"shutdown.timeout", TIDEMARK_SET(shutdown_timeout, parse_duration(value.text))},

  {"users[].name", TIDEMARK_DO(draft.user.name = non_empty(value.text))},
  {"users[].password", TIDEMARK_DO(set_password(draft.user, value.text)), Text::password},
  {"users[].password_file", TIDEMARK_DO(set_password_from_file(draft, draft.user, value))},
  {"users[].read", TIDEMARK_DO(
      draft.user.read_source = parse_choice<bool>(value.text, {{"source", true}, {"replica", false}}))},
  {"probes.user", TIDEMARK_SET(probe_user.name, non_empty(value.text))},
  {"probes.password", TIDEMARK_DO(set_password(draft.config.probe_user, value.text)), Text::password},
  {"probes.password_file", TIDEMARK_DO(set_password_from_file(draft, draft.config.probe_user, value))},

  {"reads.scope", TIDEMARK_SET(reads.scope, parse_choice<Scope>(value.text,
      {{"everyone", Scope::everyone}, {"connection", Scope::connection}}))},
  {"reads.wait", TIDEMARK_SET(reads.policy.wait, parse_duration(value.text))},
  {"reads.on_timeout", TIDEMARK_SET(reads.policy.on_timeout, parse_choice<routing::OnTimeout>(value.text,
      {{"redirect", routing::OnTimeout::redirect}, {"fail", routing::OnTimeout::fail}}))},
  {"reads.rejoin", TIDEMARK_SET(reads.policy.rejoin, parse_duration(value.text))},
  {"reads.deadline", TIDEMARK_SET(reads.policy.deadline, positive_duration(value))},
  {"reads.max_lag", TIDEMARK_SET(reads.policy.max_lag, positive_duration(value))},
  {"reads.transactions", TIDEMARK_SET(reads.split_transactions, parse_choice<bool>(value.text,
      {{"split", true}, {"whole", false}}))},
  {"reads.offload", TIDEMARK_SET(reads.offload, parse_bool(value.text))},

  {"sessions.store", set_store, Text::url},
  {"sessions.max_names", TIDEMARK_SET(sessions.max_names, count(value))},
  {"sessions.ttl", TIDEMARK_SET(sessions.ttl, positive_duration(value))},

  {"routing.source_tables", TIDEMARK_LIST(routing.source_tables, name_pattern(value))},
  {"routing.source_applications", TIDEMARK_LIST(routing.source_applications, value.text)},
  {"routing.replica_functions", TIDEMARK_LIST(routing.replica_functions, name_pattern(value))},

  {"tls.clients.cert_file", TIDEMARK_SET(tls.clients.cert_file, readable_file(draft, value))},
  {"tls.clients.key_file", TIDEMARK_SET(tls.clients.key_file, readable_file(draft, value))},
  {"tls.clients.ca_file", TIDEMARK_SET(tls.clients.ca_file, readable_file(draft, value))},
  {"tls.clients.required", TIDEMARK_SET(tls.clients.required, parse_bool(value.text))},
  {"tls.servers.mode", TIDEMARK_DO(set_server_tls(draft, value, &ConnectTls::mode, parse_tls_mode(value.text)))},
  {"tls.servers.ca_file", TIDEMARK_DO(set_server_tls(draft, value, &ConnectTls::ca_file, ca_file(draft, value)))},
  {"tls.servers.cert_file", TIDEMARK_DO(
      set_server_tls(draft, value, &ConnectTls::cert_file, readable_file(draft, value)))},
  {"tls.servers.key_file", TIDEMARK_DO(
      set_server_tls(draft, value, &ConnectTls::key_file, readable_file(draft, value)))},

  {"pool.mode", TIDEMARK_SET(pool.lend_source, parse_choice<bool>(value.text,
      {{"session", false}, {"transaction", true}}))},
  {"pool.source_connections", TIDEMARK_SET(pool.source_connections, count(value))},
  {"pool.replica_connections", TIDEMARK_SET(pool.replica_connections, count(value))},
  {"pool.idle_time", TIDEMARK_SET(pool.idle_time, positive_duration(value))},
  {"limits.clients", TIDEMARK_SET(limits.clients, count(value))},
  {"limits.waiting_reads", TIDEMARK_SET(limits.waiting_reads, count(value))},
  {"limits.login_time", TIDEMARK_SET(limits.login_time, positive_duration(value))},
  {"limits.statement_size", TIDEMARK_SET(limits.statement_size, parse_size(value.text))},
  {"limits.prepared_statements", TIDEMARK_SET(limits.prepared_statements, count(value))},
};
// clang-format on

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at <= to.size(); ++at) {
      const std::size_t replaced = diagonal + (character == to[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

// The key or section that was probably meant: a near spelling, or else the same word in another section.
std::string_view nearest_name(const std::string& name) {
  std::string_view nearest;
  std::size_t least = std::min<std::size_t>(name.size() / 2, 3) + 1;
  for (const Key& key : keys()) {
    const std::string_view section = key.name.substr(0, key.name.rfind('.'));
    for (std::string_view candidate : {key.name, section, section.substr(0, section.find_first_of(".["))}) {
      const std::size_t distance = edit_distance(name, candidate);
      if (distance >= least) continue;
      least = distance;
      nearest = candidate;
    }
  }
  const auto last_word = [](std::string_view text) { return text.substr(text.rfind('.') + 1); };
  for (const Key& key : keys()) {
    if (nearest.empty() && last_word(key.name) == last_word(name)) nearest = key.name;
  }
  return nearest;
}

}  // namespace

std::span<const Key> keys() {
  static const std::vector<Key> all = [] {
    std::vector<Key> joined(std::begin(proxy_keys), std::end(proxy_keys));
    joined.insert(joined.end(), outbox_keys().begin(), outbox_keys().end());
    return joined;
  }();
  return all;
}

std::string readable_file(Draft& draft, const Value& value) {
  read_secret(draft, value);
  return path_of(value).string();
}

std::string variable_of(const Key& key) {
  if (key.is_open() || key.name.starts_with(user_key_prefix)) return {};
  std::string name = "TIDEMARK_";
  for (const char character : key.name) name += character == '.' ? '_' : static_cast<char>(std::toupper(character));
  return name;
}

const Key& find_key(std::string_view name, std::string_view where) {
  for (const Key& key : keys()) {
    if (key.is_open() ? name.starts_with(key.prefix()) && name != key.prefix() : key.name == name) return key;
  }
  // Anything but a name could be a password that has slipped out of place.
  const std::string lower = sql::lower_case(name);
  if (lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.[] ") != lower.npos) {
    throw ConfigError(fmt::format("{}: unknown key; a key has only letters, _ and .", where));
  }
  const std::string_view nearest = nearest_name(lower);
  if (nearest == name) throw ConfigError(fmt::format("{}: `{}` is a section; set one of its keys", where, name));
  throw ConfigError(fmt::format("{}: unknown key `{}`{}", where, name,
                                nearest.empty() ? "" : fmt::format("; did you mean `{}`?", nearest)));
}

}  // namespace tidemark::config
