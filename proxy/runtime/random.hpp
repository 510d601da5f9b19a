#pragma once

#include <cstdint>
#include <random>

namespace tidemark {

// From the system, so fit for secrets.
inline std::uint64_t random_number() {
  thread_local std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace tidemark
