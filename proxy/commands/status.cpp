#include "proxy/commands/status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "proxy/commands/fetch.hpp"
#include "proxy/config/load.hpp"
#include "proxy/config/values.hpp"
#include "proxy/observe/log_filter.hpp"
#include "routing/reason.hpp"

namespace tidemark::commands {
namespace {

using Json = nlohmann::ordered_json;
using Line = std::vector<std::string>;

constexpr double percent = 100;

std::string text(const Json& value) {
  return log::one_line(value.is_string() ? value.get<std::string>() : value.dump());
}

std::string table(const std::vector<Line>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (std::size_t at = 0; at < line.size(); ++at) widths[at] = std::max(widths[at], line[at].size());
  }
  std::string result;
  for (const Line& line : lines) {
    std::string joined;
    for (std::size_t at = 0; at < line.size(); ++at) joined += fmt::format("{:{}}  ", line[at], widths[at]);
    result.append(config::trim(joined)) += '\n';
  }
  return result;
}

std::string describe_reads(const Json& status) {
  const Json& reads = status.at("reads");
  if (!status.at("offload").get<bool>()) {
    return fmt::format("reads.offload is false: {} reads could have run on Replicas",
                       text(reads.at("could_have_moved")));
  }
  const Json& share = reads.at("share_on_replicas");
  if (share.is_null()) return "No reads yet";
  return fmt::format("{:.1f}% of reads ran on Replicas ({} there, {} on the Source)", percent * share.get<double>(),
                     text(reads.at("on_replicas")), text(reads.at("on_source")));
}

std::string describe_servers(const Json& servers) {
  std::vector<Line> lines{{"SERVER", "ROLE", "SERVING", "LAG", "IDLE", "BUSY", "HELD", "WAITING", "TROUBLE"}};
  for (const Json& server : servers) {
    const bool replica = server.at("role") == "replica";
    const Json& lag = server.at("lag_seconds");
    const Json& pool = server.at("connections");
    const char* serving = server.at("serving").get<bool>() ? "yes" : "no";
    lines.push_back({text(server.at("name")), text(server.at("role")), replica ? serving : "-",
                     replica && lag.is_number() ? fmt::format("{:.3f}s", lag.get<double>()) : "-",
                     text(pool.at("idle")), text(pool.at("busy")), text(pool.at("held")), text(server.at("waiting")),
                     text(server.at("trouble"))});
  }
  return table(lines);
}

std::string describe_staying(const Json& statements) {
  if (statements.empty()) return "";
  std::vector<Line> lines{{"COUNT", "REASON", "STATEMENT"}};
  for (const Json& each : statements) {
    lines.push_back({text(each.at("count")), text(each.at("reason")), text(each.at("statement"))});
  }
  std::string meanings;
  for (const ReasonText& reason : reason_texts) {
    const auto has_reason = [&](const Line& line) { return line[1] == reason.name; };
    if (std::ranges::any_of(lines, has_reason)) meanings += fmt::format("{}: {}\n", reason.name, reason.meaning);
  }
  return fmt::format("\nMost often on the Source:\n{}\n{}", table(lines), meanings);
}

std::string describe_status(const Json& status) {
  const Json& statements = status.at("statements");
  return fmt::format(
      "Tidemark {}, clients: {}\n{}\nStatements: {} on Replicas, {} on the Source, {} answered here\n\n{}{}",
      text(status.at("version")), text(status.at("clients")), describe_reads(status), text(statements.at("replica")),
      text(statements.at("source")), text(statements.at("here")), describe_servers(status.at("servers")),
      describe_staying(status.at("staying_on_source")));
}

}  // namespace

void status(const StatusOptions& options) {
  std::vector<Override> overrides;
  if (!options.http.empty()) overrides.push_back({"--http", "http", options.http});
  std::optional<net::Address> address = load_http(options.config_file, overrides);
  if (!address) throw ConfigError("`http` is off, so the proxy has no status to give");
  if (address->host == "0.0.0.0") address->host = "127.0.0.1";
  if (address->host == "::") address->host = "::1";
  const std::string body = fetch(*address, "/status");
  try {
    const Json status = Json::parse(body);
    const std::string described = describe_status(status);
    fmt::print("{}", options.json ? status.dump(2) + '\n' : described);
  } catch (const Json::exception&) {
    throw std::runtime_error(fmt::format("{} did not answer with a status of Tidemark's", address->text()));
  }
}

}  // namespace tidemark::commands
