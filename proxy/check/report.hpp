#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace tidemark::check {

enum class Severity : std::uint8_t {
  warning,  // reads may move less than they could, or the set-up is less safe than it could be
  error,    // reads will not move, may be wrong, or clients cannot work
};

struct Finding {
  Severity severity;
  std::string text;  // what is wrong; then how to mend it
};

// The findings about one server, or about the settings.
struct Section {
  std::string title;
  std::vector<Finding> findings = {};

  void error(std::string text) { findings.push_back({Severity::error, std::move(text)}); }
  void warning(std::string text) { findings.push_back({Severity::warning, std::move(text)}); }
  std::size_t count(Severity severity) const;
};

struct Report {
  std::deque<Section> sections;

  std::size_t count(Severity severity) const;
  std::string text() const;
};

}  // namespace tidemark::check
