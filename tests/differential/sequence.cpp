#include "tests/differential/sequence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "protocol/mysql/constants.hpp"
#include "tests/differential/text.hpp"
#include "tests/support/connection.hpp"
#include "tests/support/process.hpp"

namespace tidemark::differential {
namespace {

using namespace mysql::capability;

constexpr std::uint32_t usual_capabilities = multi_statements | multi_results | ps_multi_results | local_files;
constexpr std::array<std::uint32_t, 8> formats{0,
                                               deprecate_eof,
                                               session_track,
                                               deprecate_eof | session_track,
                                               query_attributes,
                                               query_attributes | deprecate_eof,
                                               query_attributes | session_track,
                                               query_attributes | deprecate_eof | session_track};

// Removes a leading list of databases in brackets, and says whether the rest applies.
bool take_condition(std::string_view& line) {
  return !line.starts_with('[') || test::contains(take_word(line), test::environment("TIDEMARK_TEST_DATABASE"));
}

void add_expectation(Step& step, std::string_view text) {
  static const std::map<std::string, bool Step::*> flags{
      {"moved", &Step::moved},         {"eventually", &Step::eventually}, {"may-fail", &Step::may_fail},
      {"unchecked", &Step::unchecked}, {"later", &Step::later},           {"keep-on", &Step::keep_on}};
  static const std::map<std::string, std::string Step::*> texts{
      {"error", &Step::error}, {"has", &Step::has}, {"own-error", &Step::own_error}};
  if (!take_condition(text)) return;
  const std::string word = take_word(text);
  if (word == "replica" || word == "source") {
    step.role = word;
  } else if (flags.contains(word)) {
    step.*flags.at(word) = true;
  } else if (texts.contains(word)) {
    step.*texts.at(word) = text;
  } else {
    throw std::runtime_error("unknown expectation in: " + step.text);
  }
}

Step parse_step(std::string_view line) {
  constexpr std::string_view arrow = " => ";
  Step step;
  step.text = line;
  if (line.find(": ") == 1) step.client = take_word(line).substr(0, 1);
  const std::size_t end = line.find(arrow);
  step.action = line.substr(0, end);
  if (end == line.npos) return step;
  for (const std::string& text : split(line.substr(end + arrow.size()), ", ")) add_expectation(step, text);
  return step;
}

// Unless it asks for all, a sequence gets one format, by its name, so that the suite spreads over them.
void add_in_formats(std::vector<Sequence>& sequences, const Sequence& sequence, bool every_format) {
  const std::size_t own = std::accumulate(sequence.name.begin(), sequence.name.end(), 0U) % formats.size();
  for (std::size_t i = 0; i < formats.size(); ++i) {
    const bool exists = test::database() == test::Database::mysql || (formats[i] & query_attributes) == 0;
    if (every_format ? !exists : i != own) continue;
    sequences.push_back(sequence);
    sequences.back().capabilities = usual_capabilities | formats[i];
    if (!test::on_postgres()) sequences.back().name += fmt::format(" (format {:#x})", formats[i]);
  }
}

}  // namespace

bool Sequence::stalls_midway() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.action == "!stall"; });
}

std::vector<Sequence> parse_sequences(std::string_view text) {
  std::vector<Sequence> sequences;
  Sequence common;  // what stands before the first heading
  bool every_format = false;
  const Lines sections = split("#\n" + std::string(text), "\n== ");
  for (const std::string& section : sections) {
    const Lines lines = split(section, "\n");
    std::string_view heading = lines.at(0);
    if (!take_condition(heading)) continue;
    Sequence sequence = common;
    sequence.name = heading;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      std::string_view line = lines[i];
      if (line.starts_with('#') || !take_condition(line)) continue;
      if (line == "!every-format") {
        every_format = true;
      } else if (line.starts_with("!set ")) {
        take_word(line);
        const std::string key = take_word(line);
        sequence.settings[key] = line;
      } else {
        sequence.steps.push_back(parse_step(line));
      }
    }
    &section == sections.data() ? void(common = sequence) : add_in_formats(sequences, sequence, every_format);
  }
  return sequences;
}

std::uint32_t capability_named(const std::string& name) {
  static const std::map<std::string, std::uint32_t> names{
      {"found_rows", found_rows},       {"ignore_space", ignore_space},         {"interactive", interactive},
      {"local_files", local_files},     {"multi_statements", multi_statements}, {"deprecate_eof", deprecate_eof},
      {"session_track", session_track}, {"query_attributes", query_attributes}};
  return names.at(name);
}

}  // namespace tidemark::differential
