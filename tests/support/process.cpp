#include "tests/support/process.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace tidemark::test {
namespace {

constexpr auto poll_interval = 10ms;
constexpr int cannot_execute = 127;
constexpr int signalled = 128;

// Files, not pipes, so that a child never blocks on output that nobody reads.
int anonymous_file() {
  const int file = memfd_create("tidemark-test", MFD_CLOEXEC);
  if (file < 0) throw std::runtime_error("memfd_create failed");
  return file;
}

std::string path_of(int file) { return fmt::format("/proc/self/fd/{}", file); }

}  // namespace

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    sleep_for(poll_interval);
  }
  return true;
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  if (!eventually(condition)) throw std::runtime_error(fmt::format("gave up waiting until {}", what));
}

void sleep_for(std::chrono::milliseconds time) { std::this_thread::sleep_for(time); }

std::string environment(const char* name, std::string_view otherwise) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr ? value : otherwise);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

std::string source_path(std::string_view relative) { return fmt::format("{}/{}", TIDEMARK_SOURCE_DIR, relative); }

std::string tidemark_binary() { return environment("TIDEMARK_BINARY", TIDEMARK_BUILT_BINARY); }

Process::Process(const Command& command, std::string_view input)
    : name_(command.at(0)), out_(anonymous_file()), err_(anonymous_file()) {
  const int in = anonymous_file();
  write_file(path_of(in), input);
  std::vector<char*> arguments;
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);

  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_DFL);
    dup2(in, STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);  // or the child would keep the test's connections open
    execvp(arguments[0], arguments.data());
    perror(arguments[0]);
    _exit(cannot_execute);
  }
  close(in);
  if (pid_ < 0) throw std::runtime_error("cannot start " + name_);
}

Process::~Process() {
  if (running()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

bool Process::running() {
  int status = 0;
  if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : signalled + WTERMSIG(status);
  }
  return !code_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

Exit Process::wait(std::chrono::milliseconds limit) {
  if (!eventually([this] { return !running(); }, limit)) {
    throw std::runtime_error(fmt::format("{} did not end:\n{}{}", name_, out(), err()));
  }
  return {code_.value(), out(), err()};
}

std::string Process::out() const { return read_file(path_of(out_)); }

std::string Process::err() const { return read_file(path_of(err_)); }

Exit run(const Command& command, std::string_view input) { return Process(command, input).wait(3 * patience); }

std::string output_of(const Command& command, std::string_view input) {
  Exit exit = run(command, input);
  if (exit.code != 0) {
    throw std::runtime_error(fmt::format("{} exited with {}:\n{}{}", command[0], exit.code, exit.out, exit.err));
  }
  return std::move(exit.out);
}

}  // namespace tidemark::test
