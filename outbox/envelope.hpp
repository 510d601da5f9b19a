#pragma once

#include <string>

#include "outbox/event.hpp"

namespace tidemark::outbox {

// The event as a JSON object. A payload that is JSON is kept byte for byte; any other becomes a string.
std::string envelope(const Event& event);

}  // namespace tidemark::outbox
