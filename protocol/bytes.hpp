#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tidemark {

// The one cursor over a peer's bytes. A read past the end yields zero or empty and clears ok() for good,
// so a parser checks once, at its end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  void fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view bytes(std::uint64_t size) {
    if (size > rest_.size()) {
      fail();
      return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // Text up to a NUL, which is consumed.
  std::string_view c_string() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

  std::uint8_t byte() { return big<std::uint8_t>(); }

  template <typename Int, std::size_t size = sizeof(Int)>
  Int big() {
    std::uint64_t value = 0;
    for (const char c : bytes(size)) value = value << 8 | static_cast<std::uint8_t>(c);
    return static_cast<Int>(value);
  }

  template <typename Int, std::size_t size = sizeof(Int)>
  Int little() {
    std::uint64_t value = 0;
    unsigned shift = 0;
    for (const char c : bytes(size)) {
      value |= std::uint64_t{static_cast<std::uint8_t>(c)} << shift;
      shift += 8;
    }
    return static_cast<Int>(value);
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Appends to a buffer.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  Writer& bytes(std::string_view bytes) {
    out_.append(bytes);
    return *this;
  }
  Writer& c_string(std::string_view text) { return bytes(text).byte(0); }
  Writer& byte(std::uint8_t value) {
    out_.push_back(static_cast<char>(value));
    return *this;
  }

  template <std::size_t size>
  Writer& big(std::uint64_t value) {
    for (std::size_t i = size; i-- > 0;) byte(static_cast<std::uint8_t>(value >> (8 * i)));
    return *this;
  }

  template <std::size_t size>
  Writer& little(std::uint64_t value) {
    for (std::size_t i = 0; i < size; ++i) byte(static_cast<std::uint8_t>(value >> (8 * i)));
    return *this;
  }

 private:
  std::string& out_;
};

}  // namespace tidemark
