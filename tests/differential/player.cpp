#include "tests/differential/player.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "tests/differential/data.hpp"

namespace tidemark::differential {
namespace {

using namespace test;

constexpr auto quiet_time = 200ms;
// Sequences with an idle time-out set it to two seconds.
constexpr int keep_on_count = 25;
constexpr auto keep_on_pause = 100ms;
constexpr auto notice_limit = 20s;

// "source" or "replica" if that server is running a statement that holds `text`, or else nothing.
std::string role_running(std::string_view text) {
  const std::string count =
      fmt::format("SELECT count(*) FROM {} LIKE '%{}%'",
                  by_dialect("pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid() AND query",
                             "information_schema.processlist WHERE id <> CONNECTION_ID() AND info"),
                  text);
  for (const Server server : {Server::source, Server::replica1, Server::replica2}) {
    if (admin(server).number(count) > 0) return server == Server::source ? "source" : "replica";
  }
  return "";
}

void set_option(ClientOptions& options, const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  std::string value = word.substr(std::min(name.size() + 1, word.size()));
  std::ranges::replace(value, '~', ' ');
  if (word.starts_with('+')) {
    options.capabilities |= capability_named(word.substr(1));
  } else if (word.starts_with('-')) {
    options.capabilities &= ~capability_named(word.substr(1));
  } else if (name == "user") {
    options.login.user = value;
    options.login.password = password_of(value);
  } else if (name == "password") {
    options.login.password = value;
  } else if (name == "database") {
    options.login.database = value;
  } else if (name == "collation") {
    options.collation = static_cast<std::uint8_t>(std::stoi(value));
  } else if (name == "tls") {
    options.login.tls_ca = cluster().setting("TLS_CA");
  } else {
    options.parameters[name] = value;
  }
}

}  // namespace

Outcome Player::play(const Step& step) {
  if (step.action.starts_with('!')) return direct(step);
  Outcome outcome = play_once(step);
  for (int i = 0; step.keep_on && i < keep_on_count; ++i) {
    sleep_for(keep_on_pause);
    outcome = play_once(step);
  }
  if (step.eventually && target_.proxy != nullptr && !target_.stall) {
    const auto arrived = [&] { return outcome.route.starts_with(step.role) || (outcome = play_once(step), false); };
    if (!eventually(arrived, notice_limit)) outcome.route += " (still)";
  }
  return outcome;
}

Outcome Player::play_once(const Step& step) {
  const bool proxied = target_.proxy != nullptr;
  const auto moved = [&] { return proxied && step.moved ? target_.proxy->statements({{"role", "replica"}}) : 0; };
  const long before = moved();
  Outcome outcome;
  outcome.lines = act(step);
  outcome.moved = moved() - before;
  if (proxied && !step.role.empty()) outcome.route = route_of(step.client);
  return outcome;
}

Outcome Player::direct(const Step& step) {
  std::string_view arguments = step.action;
  const std::string verb = take_word(arguments);
  Outcome outcome;
  if (verb == "!source") {
    admin().run(std::string(arguments));
  } else if (verb == "!stall") {
    if (target_.stall) target_.stall();
  } else if (verb == "!running" || verb == "!running-unless-stalled") {
    if (verb != "!running" && target_.stall) return outcome;
    wait_until("the statement runs", [&] { return !(outcome.route = role_running(arguments)).empty(); });
  } else if (verb == "!stopped") {
    const auto stopped = [&] { return role_running(arguments).empty(); };
    if (!eventually(stopped, notice_limit)) throw std::runtime_error("the statement still runs");
  } else {
    throw std::runtime_error("unknown directive");
  }
  return outcome;
}

Lines Player::act(const Step& step) {
  std::string_view arguments = step.action;
  const std::string verb = take_word(arguments);
  if (verb == "\\connect") return connect(step.client, arguments);
  if (!clients_.contains(step.client)) {
    const Lines login = connect(step.client, "");
    if (is_error(login.back())) throw std::runtime_error("cannot log in: " + join(login, "; "));
  }
  Client& client = *clients_.at(step.client);
  if (verb == "\\await") return client.receive();
  if (verb == "\\unasked") return client.receive_unasked();
  if (verb == "\\quiet") return {client.has_input(quiet_time) ? "error: something has arrived" : "quiet"};
  if (verb == "\\cancel") {
    client.cancel();
  } else if (verb == "\\drop") {
    clients_.erase(step.client);
  } else {
    client.send(expand(step.action));
    if (!step.later) return client.receive();
  }
  return {};
}

Lines Player::connect(const std::string& name, std::string_view arguments) {
  ClientOptions options{.login = target_.proxy != nullptr ? target_.proxy->login() : cluster().login(),
                        .capabilities = sequence_.capabilities};
  for (const std::string& word : split(arguments, " ")) set_option(options, word);
  return (clients_[name] = make_client(options))->log_in();
}

std::string Player::route_of(const std::string& name) {
  Client& client = *clients_.at(name);
  client.send(by_dialect("SHOW tidemark.route", "SELECT @tidemark_route"));
  const std::string answer = join(client.receive(), "; ");
  const std::size_t start = std::min(answer.find("source "), answer.find("replica "));
  return start == answer.npos ? answer : answer.substr(start, answer.find(';', start) - start);
}

// Replaces <<0xHEX>>, <<id CLIENT>> and <<TEXT*COUNT>>.
std::string Player::expand(std::string_view text) const {
  const std::size_t end = text.find(">>", text.find("<<"));
  if (end == text.npos) return std::string(text);
  const std::size_t start = text.rfind("<<", end);
  const std::string inner(text.substr(start + 2, end - start - 2));
  std::string value;
  if (inner.starts_with("0x")) {
    for (std::size_t i = 2; i < inner.size(); i += 2) value += static_cast<char>(std::stoi(inner.substr(i, 2), {}, 16));
  } else if (inner.starts_with("id ")) {
    value = std::to_string(clients_.at(inner.substr(3))->id());
  } else {
    const std::size_t star = inner.rfind('*');
    const std::size_t size = star * std::stoul(inner.substr(star + 1));
    for (value = inner.substr(0, star); value.size() < size;) value += value;
    value.resize(size);
  }
  return expand(std::string(text.substr(0, start)) + value + std::string(text.substr(end + 2)));
}

}  // namespace tidemark::differential
