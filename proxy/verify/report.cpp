#include "proxy/verify/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace tidemark::verify {
namespace {

constexpr std::size_t max_error_messages = 8;
constexpr std::size_t max_message_size = 200;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }
double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

}  // namespace

void Report::count_read(const std::optional<Sight>& sight) {
  ++reads_;
  if (sight) {
    writers_.insert(sight->writer);
  } else {
    ++reads_without_table_;
  }
}

void Report::count_served(const std::string& server, Clock::duration took) {
  ++served_;
  ++served_by_[server];
  read_time_ += took;
  slowest_read_ = std::max(slowest_read_, took);
}

void Report::count_verdict(unsigned user, const Verdict& verdict) {
  const auto count = [&](Violations& violations, const std::string& how) {
    if (!how.empty() && violations.count++ == 0) violations.first = fmt::format("user {} {}", user, how);
  };
  count(missed_own_writes_, verdict.missed_own_write);
  count(went_back_, verdict.went_back);
}

void Report::count_error(const std::string& message) {
  ++errors_;
  const std::string line = message.substr(0, std::min(message.find('\n'), max_message_size));
  const bool has_room = error_messages_.size() < max_error_messages || error_messages_.contains(line);
  ++error_messages_[has_room ? line : "other errors"];
}

const char* Report::role(const std::string& server) const { return writers_.contains(server) ? "source" : "replica"; }

double Report::share(std::uint64_t reads) const {
  return served_ == 0 ? 0 : static_cast<double>(reads) / static_cast<double>(served_);
}

double Report::replica_share() const {
  std::uint64_t on_replicas = 0;
  for (const auto& [server, reads] : served_by_) on_replicas += writers_.contains(server) ? 0 : reads;
  return share(on_replicas);
}

double Report::mean_read_ms() const {
  return served_ == 0 ? 0 : milliseconds(read_time_) / static_cast<double>(served_);
}

std::string Report::text(Clock::duration elapsed) const {
  std::string text = fmt::format("{} reads and {} writes in {:.1f} s\n\n", reads_, writes_, seconds(elapsed));
  const auto line = [&](const char* label, std::uint64_t count, const std::string& first = "") {
    text += fmt::format("{:<22}{:>8}{}{}\n", label, count, first.empty() ? "" : "   first: ", first);
  };
  line("missed own writes", missed_own_writes_.count, missed_own_writes_.first);
  line("reads that went back", went_back_.count, went_back_.first);
  if (reads_without_table_ > 0) line("reads with no table", reads_without_table_);
  line("errors", errors_);
  for (const auto& [message, count] : error_messages_) text += fmt::format("  {} x {}\n", count, message);

  text += fmt::format("\n{:.1f}% of reads ran on Replicas; a read took {:.2f} ms on average and {:.0f} ms at most\n",
                      100 * replica_share(), mean_read_ms(), milliseconds(slowest_read_));
  for (const auto& [server, reads] : served_by_) {
    text += fmt::format("  {:>5.1f}%  {:<8} {}\n", 100 * share(reads), role(server), server);
  }
  return text;
}

std::string Report::json(Clock::duration elapsed) const {
  using Json = nlohmann::ordered_json;
  Json servers = Json::array();
  for (const auto& [server, reads] : served_by_) {
    servers.push_back({{"server", server}, {"role", role(server)}, {"reads", reads}, {"share", share(reads)}});
  }
  Json examples = Json::array();
  for (const Violations* violations : {&missed_own_writes_, &went_back_}) {
    if (violations->count > 0) examples.push_back(violations->first);
  }
  const Json report{{"seconds", seconds(elapsed)},
                    {"reads", reads_},
                    {"writes", writes_},
                    {"missed_own_writes", missed_own_writes_.count},
                    {"reads_that_went_back", went_back_.count},
                    {"examples", examples},
                    {"reads_with_no_table", reads_without_table_},
                    {"errors", errors_},
                    {"error_messages", error_messages_},
                    {"replica_share", replica_share()},
                    {"servers", servers},
                    {"mean_read_ms", mean_read_ms()},
                    {"slowest_read_ms", milliseconds(slowest_read_)}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tidemark::verify
