#include "proxy/config/outbox_options.hpp"

#include <algorithm>

namespace tidemark {

std::string expand_topic(std::string_view pattern, std::string_view aggregatetype, std::string_view type) {
  std::string topic;
  const auto replace = [&](std::string_view field, std::string_view value) {
    if (!pattern.starts_with(field)) return false;
    topic += value;
    pattern.remove_prefix(field.size());
    return true;
  };
  while (!pattern.empty()) {
    if (replace(aggregatetype_field, aggregatetype) || replace(type_field, type)) continue;
    topic += pattern.front();
    pattern.remove_prefix(1);
  }
  return topic;
}

bool is_topic_name(std::string_view name) {
  constexpr std::size_t max_size = 249;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  return !name.empty() && name.size() <= max_size && name != "." && name != ".." && std::ranges::all_of(name, allowed);
}

}  // namespace tidemark
