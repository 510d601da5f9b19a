#include "tests/differential/comparison.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "tests/differential/data.hpp"
#include "tests/differential/player.hpp"

namespace tidemark::differential {
namespace {

using namespace test;
using Transcript = std::vector<Outcome>;

enum class Replicas : std::uint8_t { current, stalled };

constexpr std::size_t max_lines_shown = 12;

// The configuration of every proxy in the suite.
std::string proxy_yaml(const Sequence& sequence, Replicas state) {
  Settings settings = sequence.settings;
  // With a long wait a loaded machine causes no redirect. Stalled Replicas stay in service, so floors must exclude
  // them.
  settings.insert({{"reads.wait", state == Replicas::current ? "20s" : "2ms"},
                   {"reads.deadline", "25s"},
                   {"reads.max_lag", "3600s"},
                   {"users", users_yaml()},
                   {"tls.clients.cert_file", cluster().setting("TLS_CERT")},
                   {"tls.clients.key_file", cluster().setting("TLS_KEY")}});
  if (!environment("TIDEMARK_TEST_LENDING").empty())
    settings.insert({{"pool.mode", "transaction"}, {"pool.source_connections", "4"}});
  for (const std::string& line : split(environment("TIDEMARK_TEST_YAML"), "\n"))
    settings.emplace(line.substr(0, line.find(':')), line.substr(line.find(':') + 1));
  std::string yaml;
  for (const auto& [key, value] : settings) yaml += fmt::format("{}: {}\n", key, value);
  return yaml;
}

// Starts just before line `from`.
std::string excerpt(const Lines& lines, std::size_t from = 0) {
  from -= std::min<std::size_t>(from, 2);
  std::string text = from > 0 ? "\n        ..." : "";
  for (std::size_t i = from; i < std::min(lines.size(), from + max_lines_shown); ++i) text += "\n        " + lines[i];
  return text;
}

bool has_error(const Lines& lines, const std::string& code) {
  return std::ranges::any_of(
      lines, [&](const std::string& line) { return line == code || line.starts_with(fmt::format("error {} ", code)); });
}

// Holds for any server, so that a mistake in a sequence does not pass as two equal errors.
std::string judge_answer(const Step& step, const Lines& lines) {
  if (!step.error.empty()) {
    if (!has_error(lines, step.error)) return fmt::format("expected error {}, got:{}", step.error, excerpt(lines));
  } else if (const auto error = std::ranges::find_if(lines, is_error); error != lines.end() && !step.may_fail) {
    return "unexpected " + *error;
  }
  return contains(join(lines, "\n"), step.has) ? "" : fmt::format("expected {}, got:{}", step.has, excerpt(lines));
}

std::string judge_difference(const Step& step, const Lines& expected, const Lines& got) {
  if (step.unchecked || got == expected) return judge_answer(step, got);
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(got, expected).in1 - got.begin());
  return fmt::format("the Source answers:{}\n      but this run got:{}", excerpt(expected, at), excerpt(got, at));
}

std::string judge_proxy(const Step& step, const Lines& expected, const Outcome& got, Replicas state) {
  const bool current = state == Replicas::current;
  if (current && !step.own_error.empty()) {
    if (contains(join(got.lines, "\n"), step.own_error)) return "";
    return fmt::format("expected {}, got:{}", step.own_error, excerpt(got.lines));
  }
  if (std::string fault = judge_difference(step, expected, got.lines); !fault.empty()) return fault;
  if (current && step.moved && got.moved == 0) return "no statement ran on a Replica";
  const bool binding = current || (step.role == "source" && !step.eventually);
  return binding && !got.route.starts_with(step.role) ? "the route is: " + got.route : "";
}

// `judge` says what is wrong with the outcome of a step, if anything. The report lists the steps up to the last fault.
Transcript play(const Sequence& sequence, const Player::Target& target, std::string_view run,
                const std::function<std::string(std::size_t, const Outcome&)>& judge) {
  constexpr int max_faults = 4;
  Player player(sequence, target);
  Transcript transcript;
  std::string report;
  std::string steps;
  int faults = 0;
  for (const Step& step : sequence.steps) {
    steps += "\n  " + step.text;
    try {
      transcript.push_back(player.play(step));
    } catch (const std::exception& error) {
      report += fmt::format("{}\n   ^^ {}", steps, error.what());
      break;
    }
    const std::string fault = judge(transcript.size() - 1, transcript.back());
    if (!fault.empty() && ++faults <= max_faults)
      report += fmt::format("{}\n   ^^ {}", std::exchange(steps, {}), fault);
  }
  const std::string failure = fmt::format("\"{}\", {}:{}", sequence.name, run, report);
  CHECK_MESSAGE(report.empty(), failure);
  return transcript;
}

// Keeps the proxy and the stall from one sequence to the next, because both take time to set up.
class Stage {
 public:
  void compare(const Sequence& sequence, const Transcript& expected, Replicas state) {
    start_proxy(proxy_yaml(sequence, state));
    Player::Target target{&*proxy_};
    if (state == Replicas::stalled) target.stall = [this] { stall(); };
    if (state == Replicas::current || sequence.stalls_midway()) {
      resume();
    } else if (!spoiled_) {
      resume();
      spoil_rows();
      stall();
      spoiled_ = true;
    }
    reset_rows();
    play(sequence, target, state == Replicas::current ? "with current Replicas" : "with stalled Replicas",
         [&](std::size_t i, const Outcome& got) {
           return judge_proxy(sequence.steps[i], expected[i].lines, got, state);
         });
  }

 private:
  void start_proxy(const std::string& yaml) {
    if (proxy_ && yaml == yaml_ && is_listening(proxy_->http_port())) return;
    proxy_.reset();
    resume();
    proxy_.emplace(yaml_ = yaml);
  }

  void stall() {
    cluster().wait_caught_up();
    cluster().pause_replicas();
    stalled_ = true;
  }

  void resume() {
    if (stalled_) cluster().heal();
    stalled_ = spoiled_ = false;
  }

  HealOnExit heal_;
  std::optional<Proxy> proxy_;
  std::string yaml_;
  bool stalled_ = false;
  bool spoiled_ = false;
};

}  // namespace

void compare_with_source(std::vector<Sequence> sequences) {
  const std::string wanted = environment("TIDEMARK_TEST_SEQUENCE");
  std::erase_if(sequences, [&](const Sequence& sequence) { return !contains(sequence.name, wanted); });
  std::ranges::stable_sort(sequences,
                           [](const Sequence& left, const Sequence& right) { return left.settings < right.settings; });
  const bool without_proxy = !environment("TIDEMARK_TEST_WITHOUT_PROXY").empty();

  std::vector<std::pair<const Sequence*, Transcript>> references;
  for (const Sequence& sequence : sequences) {
    reset_rows();
    const Transcript expected = play(sequence, {}, "on the Source", [&](std::size_t i, const Outcome& got) {
      return judge_answer(sequence.steps[i], got.lines);
    });
    if (expected.size() < sequence.steps.size()) continue;
    if (!without_proxy) {
      references.emplace_back(&sequence, expected);
      continue;
    }
    reset_rows();
    play(sequence, {}, "on the Source again", [&](std::size_t i, const Outcome& got) {
      return got.lines == expected[i].lines ? "" : judge_difference(sequence.steps[i], expected[i].lines, got.lines);
    });
  }
  Stage stage;
  for (const Replicas state : {Replicas::current, Replicas::stalled}) {
    for (const auto& [sequence, expected] : references) stage.compare(*sequence, expected, state);
  }
}

}  // namespace tidemark::differential
