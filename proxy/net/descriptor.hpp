#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <string>
#include <system_error>
#include <utility>

namespace tidemark::net {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  void set_option(int level, int name, int value) const { ::setsockopt(number_, level, name, &value, sizeof(value)); }

 private:
  int number_ = -1;
};

inline std::string error_text(int error_number) { return std::generic_category().message(error_number); }

}  // namespace tidemark::net
