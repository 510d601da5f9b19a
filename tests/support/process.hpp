#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The harness reports its own failures by throwing, which fails the test case that called it.
namespace tidemark::test {

using namespace std::chrono_literals;

// The bound on anything that should happen at once, generous enough for a loaded machine.
inline constexpr std::chrono::milliseconds patience = 60s;

// Polls until `condition` holds; false if `limit` passes first.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit = patience);
// Likewise, but throws with `what`.
void wait_until(std::string_view what, const std::function<bool()>& condition);
void sleep_for(std::chrono::milliseconds time);

std::string environment(const char* name, std::string_view otherwise = "");
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view text);
bool contains(std::string_view text, std::string_view part);

std::string source_path(std::string_view relative);  // in the repository
std::string tidemark_binary();                       // TIDEMARK_BINARY, or else this build's

using Command = std::vector<std::string>;  // start it with "env", "NAME=value" to set a variable

struct Exit {
  int code = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

// A child process. It is killed with this object, or with the thread that started it.
class Process {
 public:
  explicit Process(const Command& command, std::string_view input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int pid() const { return pid_; }
  bool running();
  void signal(int number);
  Exit wait(std::chrono::milliseconds limit = patience);

  // So far.
  std::string out() const;
  std::string err() const;

 private:
  std::string name_;
  int out_;
  int err_;
  int pid_ = 0;
  std::optional<int> code_;
};

Exit run(const Command& command, std::string_view input = "");
// Throws unless it exits with 0.
std::string output_of(const Command& command, std::string_view input = "");

}  // namespace tidemark::test
