#include "proxy/runtime/status.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace tidemark {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t shown_statements = 20;

// These could never run on a Replica, so they do not count against the share.
bool is_read(Reason reason) {
  return reason != Reason::write && reason != Reason::ddl && reason != Reason::setting && reason != Reason::procedure &&
         reason != Reason::lock && reason != Reason::answered_here;
}

// Each thread has its own view; the worst stands.
Json servers_json(const std::vector<WorkerStatus>& workers) {
  Json servers = Json::array();
  for (WorkerStatus::Server server : workers.empty() ? std::vector<WorkerStatus::Server>() : workers.front().servers) {
    server.usage = {};
    for (const WorkerStatus& worker : workers) {
      for (const WorkerStatus::Server& view : worker.servers) {
        if (view.name != server.name) continue;
        server.serving = server.serving && view.serving;
        server.lag = std::max(server.lag, view.lag);
        if (server.trouble.empty()) server.trouble = view.trouble;
        server.usage = {server.usage.idle + view.usage.idle, server.usage.busy + view.usage.busy,
                        server.usage.held + view.usage.held, server.usage.waiting + view.usage.waiting};
      }
    }
    servers.push_back(
        {{"name", server.name},
         {"role", server.role},
         {"serving", server.serving},
         {"lag_seconds", std::chrono::duration<double>(server.lag).count()},
         {"trouble", server.trouble},
         {"connections", {{"idle", server.usage.idle}, {"busy", server.usage.busy}, {"held", server.usage.held}}},
         {"waiting", server.usage.waiting}});
  }
  return servers;
}

Json staying_json(const std::vector<WorkerStatus>& workers) {
  std::map<std::pair<std::string, Reason>, std::uint64_t> counts;
  for (const WorkerStatus& worker : workers) {
    for (const StayingReads::Entry& entry : worker.staying) counts[{entry.statement, entry.reason}] += entry.count;
  }
  std::vector<std::pair<std::pair<std::string, Reason>, std::uint64_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.second > b.second; });
  ranked.resize(std::min(ranked.size(), shown_statements));
  Json staying = Json::array();
  for (const auto& [what, count] : ranked) {
    staying.push_back({{"statement", what.first}, {"reason", describe(what.second).name}, {"count", count}});
  }
  return staying;
}

}  // namespace

std::vector<StayingReads::Entry> StayingReads::all() const {
  std::vector<Entry> entries;
  entries.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) entries.push_back(entry);
  return entries;
}

void StayingReads::drop_rarer_half() {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> by_count;
  by_count.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) by_count.emplace_back(entry.count, key);
  std::ranges::sort(by_count);
  for (std::size_t index = 0; index < by_count.size() / 2; ++index) entries_.erase(by_count[index].second);
}

std::string status_json(const std::vector<WorkerStatus>& workers, const Metrics& metrics, bool offload) {
  std::int64_t on_source = 0;
  std::int64_t on_replicas = 0;
  std::int64_t reads_on_source = 0;
  for (std::size_t index = 0; index < reason_texts.size(); ++index) {
    const auto reason = static_cast<Reason>(index);
    on_source += metrics.statements(Role::source, reason);
    on_replicas += metrics.statements(Role::replica, reason);
    if (is_read(reason)) reads_on_source += metrics.statements(Role::source, reason);
  }
  std::size_t clients = 0;
  for (const WorkerStatus& worker : workers) clients += worker.clients;
  const std::int64_t reads = on_replicas + reads_on_source;
  const Json status{
      {"version", TIDEMARK_VERSION},
      {"offload", offload},
      {"clients", clients},
      {"statements", {{"source", on_source}, {"replica", on_replicas}, {"here", metrics.answered_here()}}},
      {"reads",
       {{"on_replicas", on_replicas},
        {"on_source", reads_on_source},
        {"could_have_moved", metrics.statements(Role::source, Reason::offload_off)},
        {"share_on_replicas",
         reads == 0 ? Json() : Json(static_cast<double>(on_replicas) / static_cast<double>(reads))}}},
      {"servers", servers_json(workers)},
      {"staying_on_source", staying_json(workers)}};
  return status.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tidemark
