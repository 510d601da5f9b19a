#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "protocol/postgres/messages.hpp"
#include "proxy/client/request.hpp"
#include "proxy/postgres/prepared.hpp"

namespace tidemark::postgres {

// A client's message. Its bytes stay in the client's input, which can move, so it holds an offset.
struct Item {
  char type = 0;
  std::size_t offset = 0;
  std::size_t size = 0;
  PreparedPointer statement = {};  // that it makes, names or runs; null if Tidemark does not know it
  PreparedPointer namesake = {};   // for a Parse: one that has its name already

  std::string_view raw(std::string_view input) const { return input.substr(offset, size); }
  std::string_view body(std::string_view input) const { return raw(input).substr(header_size); }
};

// The messages that make one request: a Query, or extended messages up to a Sync or Flush. It ends sooner where the
// rest must not go to the same place.
class Batch {
 public:
  static constexpr std::size_t max_items = 1024;
  static constexpr std::size_t max_size = std::size_t{4} << 20;  // a longer pipeline goes to the Source in parts

  // What the connection can say about a statement.
  class Context {
   public:
    virtual void classify(std::string_view text, Facts& facts) = 0;
    virtual bool answers_here(const Facts& facts) const = 0;
    virtual std::uint64_t parse_context() const = 0;

   protected:
    ~Context() = default;
  };

  struct Situation {
    bool open_on_source = false;  // earlier messages have gone there, and no Sync has followed yet
    bool in_transaction = false;
    bool transaction_on_replica = false;
    bool prepares_in_sql = false;
    std::size_t size_limit = 0;
  };

  enum class Status : std::uint8_t { need_more, ready, malformed, too_large };

  Status read(std::string_view input, const Statements& known, Context& context, const Situation& situation);

  const std::vector<Item>& items() const { return items_; }
  std::size_t size() const { return items_.back().offset + items_.back().size; }
  // The server answers its last message with ReadyForQuery.
  bool synced() const;
  // Whether the client waits for an answer now.
  bool flushed() const { return synced() || items_.back().type == frontend::flush; }
  Request request() const { return {.facts = facts_, .here = here_, .source_only = source_only_}; }
  const Facts& facts() const { return *facts_; }
  void clear();

 private:
  Status find_end(std::string_view input, std::size_t size_limit, std::size_t& end) const;
  bool resolve(Item& item, std::string_view input, const Statements& known, Context& context);
  PreparedPointer statement_named(std::string_view name, std::string_view input, const Statements& known) const;
  PreparedPointer portal_named(std::string_view name, std::string_view input, const Statements& known) const;
  bool can_stay_here(const Item& item, std::string_view input, Context& context) const;
  void summarise(std::string_view input, const Context& context, const Situation& situation);
  void add(const Facts& facts);
  void add_execution(const Item& bind, std::string_view input);

  std::vector<Item> items_;
  Facts own_facts_;
  const Facts* facts_ = nullptr;
  std::optional<Reason> source_only_;
  bool here_ = false;
};

}  // namespace tidemark::postgres
