#include "outbox/envelope.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace tidemark::outbox {

std::string envelope(const Event& event) {
  using Json = nlohmann::json;
  const auto string = [](const std::string& text) {
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const std::string payload = event.payload.empty()         ? "null"
                              : Json::accept(event.payload) ? event.payload
                                                            : string(event.payload);
  return fmt::format(R"({{"id":{},"type":{},"time":{},"payload":{}}})", string(event.id), string(event.type),
                     string(event.time), payload);
}

}  // namespace tidemark::outbox
