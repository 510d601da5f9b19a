#pragma once

#include <cstdint>
#include <string>

namespace tidemark::outbox {

using Seq = std::int64_t;

struct Event {
  Seq seq = 0;
  unsigned retry_count = 0;
  std::string id;
  std::string aggregatetype;
  std::string aggregateid;
  std::string type;
  std::string time;     // RFC 3339; read only for an envelope
  std::string payload;  // empty for NULL
};

}  // namespace tidemark::outbox
