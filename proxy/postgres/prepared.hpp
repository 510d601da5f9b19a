#pragma once

#include <map>
#include <memory>
#include <string>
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
  PreparedPointer statement(std::string_view name) const { return find(statements_, name); }
  PreparedPointer portal(std::string_view name) const { return find(portals_, name); }
  const std::map<std::string, PreparedPointer, std::less<>>& all() const { return statements_; }

  void add(const PreparedPointer& prepared) { statements_.insert_or_assign(prepared->name, prepared); }
  void bind(std::string_view portal, const PreparedPointer& prepared) {
    portals_.insert_or_assign(std::string(portal), prepared);
  }
  void close_portals() { portals_.clear(); }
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
    while (!statements_.empty() && !statements_.rbegin()->first.empty()) close(statements_.rbegin()->first);
  }

  void source_lost() {
    for (const auto& [name, prepared] : statements_) prepared->on_source = false;
    unclosed.clear();
  }

  std::vector<std::string> unclosed;  // closed by the client, and still on the Source

 private:
  static PreparedPointer find(const std::map<std::string, PreparedPointer, std::less<>>& known, std::string_view name) {
    const auto found = known.find(name);
    return found == known.end() ? nullptr : found->second;
  }

  std::map<std::string, PreparedPointer, std::less<>> statements_;
  std::map<std::string, PreparedPointer, std::less<>> portals_;
};

}  // namespace tidemark::postgres
