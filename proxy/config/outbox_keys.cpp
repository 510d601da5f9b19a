#include "proxy/config/outbox_keys.hpp"

namespace tidemark::config {

std::span<const Key> outbox_keys() { return {}; }

}  // namespace tidemark::config
