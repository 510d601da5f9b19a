#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>

namespace tidemark {

// Gives equal values one address while any is in use, so that the data path compares pointers.
template <typename T>
class Interner {
 public:
  template <typename Make>
  std::shared_ptr<T> get(const std::string& key, Make make) {
    if (known_.size() >= sweep_at_) {
      std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = std::max(first_sweep, known_.size() * 2);
    }
    std::weak_ptr<T>& slot = known_[key];
    std::shared_ptr<T> value = slot.lock();
    if (!value) slot = value = make();
    return value;
  }

 private:
  static constexpr std::size_t first_sweep = 64;

  std::unordered_map<std::string, std::weak_ptr<T>> known_;
  std::size_t sweep_at_ = first_sweep;
};

}  // namespace tidemark
