#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace tidemark::net {

// Bytes in at the back and out at the front. Only reserve() and append() move them, and in all they copy each byte a
// constant number of times.
class ByteQueue {
 public:
  std::string_view view() const { return {data_.get() + begin_, size()}; }
  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }
  std::size_t capacity() const { return capacity_; }

  void consume(std::size_t count) {
    begin_ += std::min(count, size());
    if (empty()) clear();
  }
  void clear() { begin_ = end_ = 0; }

  // Free space at the back. commit() adds what was written there.
  std::span<char> room() { return {data_.get() + end_, capacity_ - end_}; }
  void commit(std::size_t count) { end_ += count; }

  void reserve(std::size_t count) {
    if (room().size() >= count) return;
    const std::string_view kept = view();
    if (kept.size() <= begin_ && kept.size() + count <= capacity_) {
      std::ranges::copy(kept, data_.get());
    } else {
      capacity_ = std::max({min_capacity, kept.size() + count, 2 * kept.size()});
      auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
      std::ranges::copy(kept, larger.get());
      data_ = std::move(larger);
    }
    begin_ = 0;
    end_ = kept.size();
  }

  void append(std::string_view bytes) {
    reserve(bytes.size());
    std::ranges::copy(bytes, room().begin());
    commit(bytes.size());
  }

 private:
  static constexpr std::size_t min_capacity = 256;

  std::unique_ptr<char[]> data_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace tidemark::net
