#include "proxy/config/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "proxy/config/file.hpp"
#include "proxy/config/values.hpp"

namespace tidemark {
namespace {

using namespace config;

constexpr std::size_t max_shown_size = 80;

void merge(const std::vector<Override>& overrides, Settings& settings) {
  std::set<std::string_view> replaced;
  for (const Override& given : overrides) {
    if (given.key.starts_with("users")) throw ConfigError(given.flag + ": `users` can be given only in a file");
    const Key& key = find_key(given.key, given.flag);
    const std::string name = key.is_open() ? given.key.substr(key.prefix().size()) : "";
    Setting& setting = settings[key.name];
    if (replaced.insert(given.key).second) {
      setting.where = given.flag;
      std::erase_if(setting.values, [&](const Value& value) { return value.name == name; });
    } else if (key.clear == nullptr) {
      throw ConfigError(fmt::format("{}: `{}` is given twice", given.flag, given.key));
    }
    setting.values.push_back({given.value, given.flag, {}, name});
  }
}

// Only the variables of known keys are looked at: Kubernetes sets TIDEMARK_PORT and more for a Service of that name.
void merge_environment(Settings& settings) {
  for (const Key& key : keys()) {
    const std::string variable = variable_of(key);
    const char* text = variable.empty() ? nullptr : std::getenv(variable.c_str());
    if (text == nullptr || *text == '\0') continue;
    settings[key.name] = {
        variable, {{.text = text, .where = variable, .directory = {}, .verbatim = key.text == Key::Text::password}}};
  }
}

File gather(const std::string& file, const std::vector<Override>& overrides) {
  File given = file.empty() ? File{} : read_yaml(file);
  merge_environment(given.settings);
  merge(overrides, given.settings);
  return given;
}

// A URL can turn up under any key, so its shape is hidden too.
std::string shown(const Key& key, const std::string& text) {
  const bool hidden = key.text != Key::Text::plain || key.is_open() || key.name.ends_with("_file") ||
                      text.size() > max_shown_size || text.find_first_of("@=\n") != text.npos || text.contains("://");
  return hidden ? "" : fmt::format(" '{}'", text);
}

void apply_value(const Key& key, Value value, Draft& draft) {
  try {
    if (key.text != Key::Text::url && !value.verbatim) value.text = expand_variables(value.text);
    if (key.text == Key::Text::plain) value.text = std::string(trim(value.text));
    if (key.clear == nullptr) return key.apply(draft, value);
    // Commas separate items too, so that one variable or flag can hold a list.
    const std::string items = value.text;
    for (std::size_t start = 0; start < items.size();) {
      const std::size_t end = std::min(items.find(',', start), items.size());
      value.text = trim(std::string_view(items).substr(start, end - start));
      if (!value.text.empty()) key.apply(draft, value);
      start = end + 1;
    }
  } catch (const ConfigError& error) {
    const std::string name = std::string(key.is_open() ? key.prefix() : key.name) + value.name;
    throw ConfigError(fmt::format("{}: {}{}: {}", value.where, name, shown(key, value.text), error.what()));
  }
}

void apply_settings(const Settings& settings, Draft& draft, std::string_view prefix = {}) {
  for (const Key& key : keys()) {
    const auto found = settings.find(key.name);
    if (found == settings.end() || !key.name.starts_with(prefix)) continue;
    if (key.clear != nullptr) key.clear(draft);
    for (const Value& value : found->second.values) apply_value(key, value, draft);
  }
}

// Blames the first of the keys that was given.
[[noreturn]] void refuse(const Settings& settings, std::initializer_list<std::string_view> blamed,
                         std::string_view cause) {
  const auto* given = std::ranges::find_if(blamed, [&](auto key) { return settings.contains(key); });
  const std::string_view key = given != blamed.end() ? *given : "source";
  throw ConfigError(fmt::format("{}: {}: {}", settings.at(key).where, key, cause));
}

void settle_users(const File& file, Draft& draft) {
  std::vector<User>& users = draft.config.users;
  if (const std::string& password = draft.source_user.password; !password.empty()) {
    if (!draft.url.password.empty()) {
      refuse(file.settings, {"password", "password_file"}, "`source` has a password too; keep one of the two");
    }
    draft.url.password = password;
  }
  users.push_back({draft.url.user, draft.url.password});
  std::set<std::string> seen;
  for (const File::UserEntry& entry : file.users) {
    User& user = draft.user = {};
    apply_settings(entry.settings, draft);
    const auto refuse_entry = [&](std::string_view cause) {
      throw ConfigError(fmt::format("{}: users: {}", entry.where, cause));
    };
    if (user.name.empty()) refuse_entry("this entry has no name");
    if (!seen.insert(user.name).second) refuse_entry(fmt::format("{} is listed twice", user.name));
    const bool is_source_user = user.name == draft.url.user;
    if (is_source_user && user.password.empty()) user.password = draft.url.password;
    if (user.password.empty()) refuse_entry(fmt::format("{} needs a password or password_file", user.name));
    if (is_source_user && !draft.url.password.empty() && user.password != draft.url.password) {
      refuse_entry(fmt::format("{} has another password for `source`; keep one of the two", user.name));
    }
    (is_source_user ? users.front() : users.emplace_back()) = user;
  }
  if (users.front().password.empty()) {
    refuse(file.settings, {"source"}, "its user needs a password, in the URL, `password` or `password_file`");
  }
}

void settle_probe_user(const Settings& settings, Config& config) {
  User& user = config.probe_user;
  if (user.name.empty()) {
    if (!user.password.empty()) refuse(settings, {"probes.password", "probes.password_file"}, "it needs probes.user");
    user.name = config.users.front().name;
  }
  for (const User& known : config.users) {
    if (known.name == user.name && user.password.empty()) user.password = known.password;
  }
  if (user.password.empty()) refuse(settings, {"probes.user"}, "it needs probes.password or probes.password_file");
}

// A default gives way to a short deadline; a value that was asked for does not.
void settle_waits(const Settings& settings, routing::Policy& policy) {
  for (const auto& [key, wait] : {std::pair{"reads.wait", &policy.wait}, std::pair{"reads.rejoin", &policy.rejoin}}) {
    if (*wait > policy.deadline && settings.contains(key)) refuse(settings, {key}, "it is longer than reads.deadline");
    *wait = std::min(*wait, policy.deadline);
  }
}

void check_addresses(const Settings& settings, const Config& config) {
  if (config.listen.empty()) refuse(settings, {"listen"}, "it names no address");
  for (const net::Address& address : config.listen) {
    if (address == config.http) refuse(settings, {"http", "listen"}, "`listen` and `http` have the same address");
    if (address == config.source || std::ranges::contains(config.replicas, address)) {
      refuse(settings, {"listen"}, "Tidemark would listen at the address of a server, and connect to itself");
    }
  }
}

void settle_tls(const Settings& settings, Config::Tls& tls) {
  if (tls.clients.cert_file.empty() != tls.clients.key_file.empty()) {
    refuse(settings, {"tls.clients.cert_file", "tls.clients.key_file"}, "give both cert_file and key_file");
  }
  if (tls.clients.cert_file.empty() && (tls.clients.required || !tls.clients.ca_file.empty())) {
    refuse(settings, {"tls.clients.ca_file", "tls.clients.required"}, "it needs tls.clients.cert_file and key_file");
  }
  // A client without TLS would otherwise get in with no certificate.
  if (!tls.clients.ca_file.empty() && !settings.contains("tls.clients.required")) tls.clients.required = true;

  if (tls.servers.cert_file.empty() != tls.servers.key_file.empty()) {
    refuse(settings, {"tls.servers.cert_file", "tls.servers.key_file"}, "give both a certificate and its key");
  }
  // Whoever names a CA expects it to be checked. A public CA signs for anyone, so there the name must match too.
  using Mode = net::ConnectTls::Mode;
  const bool system_store = tls.servers.ca_file == "system";
  if (!tls.servers.ca_file.empty() && tls.servers.mode != Mode::disable) {
    tls.servers.mode = std::max(tls.servers.mode, system_store ? Mode::verify_full : Mode::verify_ca);
  }
  if (system_store) tls.servers.ca_file.clear();
}

}  // namespace

Config load_config(const std::string& file, const std::vector<Override>& overrides) {
  const File given = gather(file, overrides);
  if (!given.settings.contains("source")) {
    throw ConfigError(file.empty() ? "give --source URL or --config FILE"
                                   : file + ": `source` is missing, as in source: postgres://user:password@host/db");
  }
  Draft draft;
  apply_settings(given.settings, draft);
  settle_users(given, draft);
  settle_probe_user(given.settings, draft.config);
  settle_waits(given.settings, draft.config.reads.policy);
  check_addresses(given.settings, draft.config);
  settle_tls(given.settings, draft.config.tls);
  return std::move(draft.config);
}

std::optional<net::Address> load_http(const std::string& file, const std::vector<Override>& overrides) {
  Draft draft;
  apply_settings(gather(file, overrides).settings, draft, "http");
  return draft.config.http;
}

Config::Routing load_routing(const std::string& file) {
  Draft draft;
  apply_settings(read_yaml(file).settings, draft, "routing.");
  return std::move(draft.config.routing);
}

}  // namespace tidemark
