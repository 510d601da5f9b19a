#include "proxy/observe/log.hpp"

#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "proxy/observe/log_filter.hpp"
#include "tests/support/process.hpp"

namespace tidemark::log {
namespace {

std::string standard_error_of(const std::function<void()>& action) {
  const int original = dup(STDERR_FILENO);
  const int capture = memfd_create("stderr", 0);
  dup2(capture, STDERR_FILENO);
  action();
  dup2(original, STDERR_FILENO);
  std::string text = test::read_file(fmt::format("/proc/self/fd/{}", capture));
  close(capture);
  close(original);
  return text;
}

TEST_CASE("users' text cannot start a line of its own") {
  const std::string text = standard_error_of([] { warning("login of {} failed", "{}%v\r\nerror \x1b[2Jforged"); });
  CHECK(text.ends_with("Z warning login of {}%v\\x0d\\x0aerror \\x1b[2Jforged failed\n"));
  CHECK(one_line("é\u0085\u2028") == "é\\xc2\\x85\\xe2\\x80\\xa8");
}

TEST_CASE("a JSON line stays one valid object, whatever bytes the message has") {
  set_format(Format::json);
  const std::string text = standard_error_of([] { error("{}", "\"}\\\n\xff"); });
  set_format(Format::text);
  CHECK(text.starts_with(R"({"time":"2)"));
  CHECK(text.ends_with(R"(Z","level":"error","message":"\"}\\\\x0a)"
                       "\ufffd\"}\n"));
}

TEST_CASE("levels and repeats limit what is written") {
  const std::string text = standard_error_of([] {
    debug("hidden");
    for (int repeat = 0; repeat < 100; ++repeat) error("again");
  });
  CHECK_FALSE(test::contains(text, "hidden"));
  CHECK(test::contains(text, " error again\n"));
  CHECK(std::count(text.begin(), text.end(), '\n') < 10);

  set_level(Level::debug);
  CHECK(standard_error_of([] { debug("shown"); }).ends_with(" debug shown\n"));
  set_level(Level::info);
}

TEST_CASE("a long message is cut between characters") {
  const std::string start(max_message_size - 1, 'x');
  CHECK(one_line(start + "y") == start + "y");
  CHECK(one_line(start + "€abc") == start + "€... (3 more bytes)");
  CHECK(one_line(std::string(100'000, '\x80')).size() < max_message_size + 100);
}

TEST_CASE("repeats are counted, and reported when the message next passes") {
  RepeatLimiter limiter;
  const RepeatLimiter::Time start;
  for (std::size_t repeat = 0; repeat < RepeatLimiter::burst; ++repeat) CHECK(limiter.admit("a", start) == 0);
  CHECK_FALSE(limiter.admit("a", start).has_value());
  CHECK_FALSE(limiter.admit("a", start + RepeatLimiter::window / 2).has_value());
  CHECK(limiter.admit("b", start) == 0);
  CHECK(limiter.admit("a", start + RepeatLimiter::window) == 2);
  CHECK(limiter.admit("a", start + RepeatLimiter::window) == 0);
}

}  // namespace
}  // namespace tidemark::log
