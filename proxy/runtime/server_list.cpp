#include "proxy/runtime/server_list.hpp"

#include <algorithm>
#include <utility>

#include "proxy/observe/log.hpp"
#include "routing/choice.hpp"

namespace tidemark {

void ServerList::resolved(const net::Address& name, std::vector<net::Address> addresses) {
  // A host with an address of each family is one server.
  const auto is_ipv6 = [](const net::Address& address) { return address.host.contains(':'); };
  if (!std::ranges::all_of(addresses, is_ipv6)) std::erase_if(addresses, is_ipv6);
  std::ranges::sort(addresses, [](const auto& a, const auto& b) { return a.host < b.host; });
  addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
  if (addresses.size() > (expanded_.contains(name.text()) ? 0U : 1U)) expanded_[name.text()] = std::move(addresses);
}

bool ServerList::update(const Config& config, routing::Time now) {
  std::vector<ServerSlot> wanted;
  const auto slot_of = [](std::vector<ServerSlot>& slots, const net::Address& address) {
    return std::ranges::find_if(slots, [&](const ServerSlot& slot) { return slot.address == address; });
  };
  const auto want = [&](const net::Address& address, const net::Address& as_configured) {
    if (slot_of(wanted, address) == wanted.end()) wanted.push_back({address, address.text(), as_configured.host});
  };
  want(config.source, config.source);
  for (const net::Address& replica : config.replicas) {
    const auto several = expanded_.find(replica.text());
    for (const net::Address& address : several == expanded_.end() ? std::vector{replica} : several->second)
      want(address, replica);
  }

  const std::vector<ServerSlot> before = slots_;
  for (ServerSlot& slot : slots_) {
    if (slot_of(wanted, slot.address) != wanted.end()) continue;
    if (std::exchange(slot.in_use, false)) slot.left = now;
    slot.listed = now - slot.left < listed_after_leaving;
  }
  for (const ServerSlot& server : wanted) {
    auto slot = slot_of(slots_, server.address);
    if (slot == slots_.end()) slot = std::ranges::find_if(slots_, [](const ServerSlot& old) { return !old.listed; });
    if (slot != slots_.end()) {
      *slot = server;
    } else if (slots_.size() < routing::max_servers) {
      slots_.push_back(server);
    } else {
      log::warning("{} is left out: there can be at most {} servers", server.name, routing::max_servers);
    }
  }
  const std::size_t source_before = configured_source_;
  if (const auto source = slot_of(slots_, config.source); source != slots_.end()) {
    configured_source_ = static_cast<std::size_t>(source - slots_.begin());
  }
  return slots_ != before || configured_source_ != source_before;
}

}  // namespace tidemark
