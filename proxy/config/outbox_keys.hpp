#pragma once

#include <span>

#include "proxy/config/keys.hpp"

namespace tidemark::config {

// The keys under `outbox`. `outbox.kafka.*` stands for any property of librdkafka, whose name is in Value::name. A test
// holds docs/outbox.md to this list.
std::span<const Key> outbox_keys();

}  // namespace tidemark::config
