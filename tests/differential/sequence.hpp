#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// Client sequences, in the notation that README.md describes.
namespace tidemark::differential {

struct Step {
  std::string text;  // the whole line
  std::string client = "a";
  std::string action;

  std::string role;       // where the statement must have run
  std::string error;      // the code of an error that the answer must hold
  std::string has;        // text that the answer must hold
  std::string own_error;  // text of an error that the proxy gives by design while its Replicas are current
  bool moved = false;
  bool eventually = false;
  bool may_fail = false;
  bool unchecked = false;
  bool later = false;
  bool keep_on = false;
};

using Settings = std::map<std::string, std::string>;  // the proxy's, by dotted key

struct Sequence {
  std::string name;
  Settings settings;
  std::uint32_t capabilities = 0;  // of its MySQL clients
  std::vector<Step> steps;

  bool stalls_midway() const;
};

// Those that apply to the database under test.
std::vector<Sequence> parse_sequences(std::string_view text);

// A MySQL capability by its name in lower case.
std::uint32_t capability_named(const std::string& name);

}  // namespace tidemark::differential
