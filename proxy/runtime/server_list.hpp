#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "proxy/config/config.hpp"

namespace tidemark {

// A server keeps its index for as long as it is in the list, so that its probes, pools and metrics carry on.
struct ServerSlot {
  net::Address address;
  std::string name;
  std::string certificate_host;  // as in the config
  bool in_use = true;
  // It stays listed a while longer, as a Replica that does not answer: sessions may have just read from it.
  bool listed = true;
  routing::Time left{};

  bool operator==(const ServerSlot&) const = default;
};

// Turns the config's servers into slots. A Replica's name that has several addresses is as many Replicas.
class ServerList {
 public:
  static constexpr std::chrono::seconds listed_after_leaving{10};

  // A name with one address stays a name, unless it has had several before. An empty list changes nothing.
  void resolved(const net::Address& name, std::vector<net::Address> addresses);
  // Returns whether slots() has changed.
  bool update(const Config& config, routing::Time now);

  const std::vector<ServerSlot>& slots() const { return slots_; }
  std::size_t configured_source() const { return configured_source_; }

 private:
  std::map<std::string, std::vector<net::Address>> expanded_;
  std::vector<ServerSlot> slots_;
  std::size_t configured_source_ = 0;
};

}  // namespace tidemark
