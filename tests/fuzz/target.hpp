#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace tidemark::fuzz {

// Each target defines these two. Inputs that once found a fault are among the seeds.
void run(std::string_view input);
std::vector<std::string> seeds();

inline void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "expected: %s\n", what);
  std::abort();
}

inline bool is_within(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

// A peer's bytes, which arrive a few at a time. What has arrived is a heap block of its own size, so that
// AddressSanitizer sees a read past its end, or from a view that was kept.
class Arrivals {
 public:
  // A `step` of zero brings all at once.
  Arrivals(std::string_view bytes, std::size_t step) : later_(bytes), step_(step == 0 ? bytes.size() : step) {}

  // Adds to `unread`. False once there is no more.
  bool more() {
    if (later_.empty()) return false;
    const std::string_view next = later_.substr(0, step_);
    later_.remove_prefix(next.size());
    const std::string joined = std::string(unread).append(next);
    block_ = std::vector<char>(joined.begin(), joined.end());
    unread = {block_.data(), block_.size()};
    return true;
  }

  std::string_view unread;

 private:
  std::string_view later_;
  std::size_t step_;
  std::vector<char> block_;
};

}  // namespace tidemark::fuzz
