#pragma once

#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "proxy/catalog/facts.hpp"
#include "proxy/server/pool.hpp"

namespace tidemark {

// What some relations and functions turn out to do, with all that they lead to.
struct Verdict {
  bool pending = false;             // something is being looked up; the waiting room is woken afterwards
  std::optional<Reason> objection;  // to running on a Replica
  sql::Traits traits;
  std::size_t custom_needed = 0;  // how many of the thread's custom settings a snapshot must cover
};

// The text of a request's statements.
class Texts {
 public:
  virtual bool any_text(const std::function<bool(std::string_view)>& test) = 0;

 protected:
  ~Texts() = default;
};

// What one user's views, row policies, functions and triggers do in one database, looked up on the Source by name.
class Catalog final : private Borrower {
 public:
  static constexpr Duration refresh_after = std::chrono::seconds(2);
  static constexpr Duration expire_after = std::chrono::seconds(4);

  Catalog(Worker& worker, const std::string& user, const std::string& database);
  ~Catalog();

  // Adds the relations that it came across to `relations`, if given.
  Verdict judge(std::span<const ObjectName> objects, Time now, std::vector<ObjectName>* relations = nullptr);
  // Also looks for functions that the text calls in disguise. `path` is the client's search path, if that is known.
  Verdict judge(std::span<const ObjectName> objects, Texts& texts, const std::vector<std::string>* path, Time now,
                std::vector<ObjectName>* relations);

  // Right after judge(): the functions that the text may call in disguise.
  std::vector<ObjectName> disguised_in(Texts& texts) const;

 private:
  struct Meaning {
    bool found = false;
    std::optional<Reason> objection;
    sql::Traits traits;
    std::size_t custom_needed = 0;
    std::vector<ObjectName> depends;
    std::set<std::string, std::less<>> schemas;  // of a name without one: where it needs a look of its own
    std::string text;                            // in PostgreSQL, all that it runs
    std::vector<std::pair<std::string, ObjectName>> disguises;
  };

  struct Entry {
    ObjectName name;
    Meaning meaning = {};
    Time fetched = routing::never;
    Time used = routing::never;
    std::uint64_t visit = 0;
    bool wanted = false;
  };

  void visit(const ObjectName& object, Time now, unsigned depth, Verdict& verdict, std::vector<ObjectName>* relations);
  void want(Entry& entry);
  void look_up();
  void read(const std::vector<ObjectName>& asked, Time sent, const QueryResult& result);
  void learn(const ObjectName& object, std::string_view word, std::string_view text, Meaning& meaning);
  void give_back();

  void on_lent(Pooled& connection) override;
  void on_not_lent(const std::optional<SqlError>& why) override;
  void on_held_lost(Pooled& connection, const SqlError& why) override;

  Worker& worker_;
  std::shared_ptr<Account> account_;
  std::unordered_map<std::string, Entry> entries_;
  std::vector<ObjectName> wanted_;
  std::uint64_t visit_ = 0;
  const Meaning* disguised_ = nullptr;  // during a judgement
  const std::vector<std::string>* path_ = nullptr;
  Pooled* connection_ = nullptr;
  std::optional<ServerIndex> borrowing_from_;
  bool asking_ = false;
  Time failed_ = routing::never;
  net::Timer ask_timer_;
  net::Timer idle_timer_;
};

}  // namespace tidemark
