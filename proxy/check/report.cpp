#include "proxy/check/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/observe/log_filter.hpp"

namespace tidemark::check {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::size_t Section::count(Severity severity) const {
  const auto matches = [&](const Finding& finding) { return finding.severity == severity; };
  return static_cast<std::size_t>(std::count_if(findings.begin(), findings.end(), matches));
}

std::size_t Report::count(Severity severity) const {
  std::size_t total = 0;
  for (const Section& section : sections) total += section.count(severity);
  return total;
}

std::string Report::text() const {
  std::string text;
  for (const Section& section : sections) {
    text += fmt::format("{}{}\n", log::one_line(section.title), section.findings.empty() ? ": ok" : "");
    for (const Finding& finding : section.findings) {
      const char* label = finding.severity == Severity::error ? "error:  " : "warning:";
      text += fmt::format("  {} {}\n", label, log::one_line(finding.text));
    }
  }
  return fmt::format("{}\n{}, {}\n", text, counted(count(Severity::error), "error"),
                     counted(count(Severity::warning), "warning"));
}

}  // namespace tidemark::check
