#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "proxy/catalog/facts.hpp"
#include "proxy/server/statement_cache.hpp"

namespace tidemark::postgres {

// A statement that a client has prepared. The Source knows it by the client's name, once it has to.
struct Prepared {
  std::string name;
  std::string text;
  std::string types;  // as on the wire; once described, those that the server chose
  Facts facts;
  std::uint64_t parse_context = 0;  // of the settings that fixed the meaning of its literals
  std::uint64_t shape = 0;          // of its result; zero until it has been described
  std::shared_ptr<const SharedStatement> shared;
  bool on_source = false;
};

using PreparedPointer = std::shared_ptr<Prepared>;

// A client's statements and portals, by name. The unnamed ones have the empty name.
class Statements {
 public:
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };
  using ByName = std::unordered_map<std::string, PreparedPointer, NameHash, std::equal_to<>>;

  PreparedPointer statement(std::string_view name) const { return find(statements_, name); }
  PreparedPointer portal(std::string_view name) const { return find(portals_, name); }
  const ByName& all() const { return statements_; }

  void add(const PreparedPointer& prepared) { statements_.insert_or_assign(prepared->name, prepared); }
  void bind(std::string_view portal, const PreparedPointer& prepared) {
    portals_.insert_or_assign(std::string(portal), prepared);
  }
  void close_portals() {
    if (!portals_.empty()) portals_ = ByName();
  }
  void close_portal(std::string_view name) {
    if (const auto found = portals_.find(name); found != portals_.end()) portals_.erase(found);
  }

  void close(std::string_view name) {
    const auto found = statements_.find(name);
    if (found == statements_.end()) return;
    if (found->second->on_source && !name.empty()) unclosed.push_back(found->first);
    statements_.erase(found);
  }

  void close_all_named() {
    for (auto next = statements_.begin(); next != statements_.end();) {
      if (const std::string& name = next++->first; !name.empty()) close(name);
    }
  }

  void source_lost() {
    for (const auto& [name, prepared] : statements_) prepared->on_source = false;
    unclosed.clear();
  }

  std::vector<std::string> unclosed;  // closed by the client, and still on the Source

 private:
  static PreparedPointer find(const ByName& known, std::string_view name) {
    const auto found = known.find(name);
    return found == known.end() ? nullptr : found->second;
  }

  ByName statements_;
  ByName portals_;
};

}  // namespace tidemark::postgres
