#include "proxy/verify/pool.hpp"

namespace tidemark::verify {

Connection& Pool::Lease::connection() {
  if (!slot_.connection) {
    slot_.connection = connect(slot_.url);
    ++slot_.generation;
  }
  return *slot_.connection;
}

Pool::Pool(const std::vector<DatabaseUrl>& urls, unsigned connections_to_each)
    : urls_(urls.size()), slots_(urls.size() * connections_to_each) {
  for (std::size_t index = 0; index < size(); ++index) slots_[index].url = urls[index % urls_];
}

Pool::Lease Pool::take(std::size_t index) {
  Slot& slot = slots_[index % size()];
  return {slot, std::unique_lock(slot.lent)};
}

Pool::Lease Pool::take_random(Random& random) {
  const std::size_t first = random() % size();
  // Keeps to the URL that was drawn, so that a slow endpoint gets as many requests as a fast one.
  for (std::size_t step = 0; step < size(); step += urls_) {
    Slot& slot = slots_[(first + step) % size()];
    if (std::unique_lock lock(slot.lent, std::try_to_lock); lock) return {slot, std::move(lock)};
  }
  return take(first);
}

}  // namespace tidemark::verify
