#include "proxy/mysql/link.hpp"

#include <fmt/core.h>

#include "protocol/mysql/command.hpp"
#include "protocol/mysql/result_collector.hpp"
#include "proxy/mysql/sql_text.hpp"
#include "proxy/runtime/worker.hpp"
#include "proxy/server/errand.hpp"
#include "proxy/server/isolation.hpp"
#include "routing/position_text.hpp"

namespace tidemark::mysql {
namespace {

// The reply to one of Tidemark's own commands.
class OwnCommand final : public Exchange {
 public:
  OwnCommand(Link& link, Link::Callback callback)
      : link_(link), callback_(std::move(callback)), collector_(link.capabilities()) {}

  Step consume(std::string_view& in) override {
    const ResultCollector::Step step = collector_.feed(in);
    return step == ResultCollector::Step::done     ? Step::done
           : step == ResultCollector::Step::broken ? Step::broken
                                                   : Step::need_more;
  }

  void finish() override {
    if (!collector_.error()) link_.status = collector_.status();
    tell({std::move(collector_.rows()), collector_.error(), collector_.last_collation(),
          std::move(collector_.headings())});
  }

  void lost(const SqlError& why) override { tell({{}, why}); }

 private:
  void tell(QueryResult result) {
    if (callback_) callback_(result);
  }

  Link& link_;
  Link::Callback callback_;
  ResultCollector collector_;
};

}  // namespace

Link::Link(Worker& worker, ServerIndex server, Observer& observer, const Identity& identity)
    : tidemark::Link(worker, server, observer),
      user_(identity.user),
      login_({.user = identity.user,
              .password = worker.setup().server_password(identity.user),
              .database = identity.database,
              .collation = identity.collation != 0 ? identity.collation : utf8mb4_general_ci,
              .capabilities = identity.capabilities,
              .tls = tls_use(),
              .unix_socket = is_unix()}) {}

void Link::expect_own(Callback callback) { expect(std::make_unique<OwnCommand>(*this, std::move(callback))); }

void Link::query(std::string_view sql, Callback callback) {
  write_query(output(), sql, capabilities());
  expect_own(std::move(callback));
}

// Where it fails, every write leaves a mark instead.
void Link::track_gtids() { query(track_gtids_sql(dialect()), {}); }

void Link::introduce(Role role, Callback callback) {
  query(fmt::format("SELECT CAST({} AS BINARY) LIMIT 1", instance_sql), std::move(callback));
  if (role == Role::source) return track_gtids();
  // read_only does not bind a superuser. And a default of autocommit=0 would keep the first read's snapshot for good.
  prelude("SET @@session.autocommit = 1, @@session.completion_type = 0");
  prelude("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
}

void Link::capture(const std::vector<std::string>& tables, std::function<void(std::optional<Snapshot>)> done) {
  const auto temporary = std::make_shared<std::vector<std::string>>();
  for (const std::string& key : tables) {
    std::string_view name = std::string_view(key).substr(1);
    const std::string_view schema = routing::take_field(name, '\0');
    query("SHOW CREATE TABLE " + (schema.empty() ? "" : quoted_name(schema) + ".") + quoted_name(name),
          [temporary, key](QueryResult& result) {
            const std::string_view definition = result.at(0, 1);
            if (!definition.starts_with("CREATE ") || definition.starts_with("CREATE TEMPORARY"))
              temporary->push_back(key);
          });
  }
  query(capture_sql(dialect(), server_version()), [this, temporary, done = std::move(done)](QueryResult& result) {
    std::optional<Snapshot> snapshot = read_capture(result, dialect(), worker_);
    if (snapshot) snapshot->temporary = std::move(*temporary);
    done(std::move(snapshot));
  });
}

void Link::apply(const Settings* from, const std::shared_ptr<const Settings>& to) {
  if (from == nullptr || from->role != to->role) {
    if (from != nullptr) carry("SET NAMES utf8mb4", to);
    carry(to->role, to);
  }
  carry(apply_sql(*to), to);
}

void Link::set_next_transaction(const sql::TransactionModes& modes) {
  if (modes.isolation || modes.read_only) prelude(set_transaction_sql(modes));
}

void Link::begin(const sql::TransactionModes& modes, Start /*start*/) {
  set_next_transaction({.isolation = modes.isolation, .read_only = {}});
  prelude(!modes.read_only   ? "START TRANSACTION"
          : *modes.read_only ? "START TRANSACTION READ ONLY"
                             : "START TRANSACTION READ WRITE");
}

void Link::take_over(const Settings& from, const std::shared_ptr<const Settings>& to, bool autocommit) {
  if (&from != to.get()) apply(&from, to);
  if (from.isolation != to->isolation || from.read_only != to->read_only) {
    prelude(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}, READ {}", spelling_of(to->isolation),
                        to->read_only ? "ONLY" : "WRITE"));
  }
  if (((status & status::autocommit) != 0) != autocommit)
    prelude(fmt::format("SET @@session.autocommit = {:d}", autocommit));
}

void Link::keep_alive() {
  write_command(output(), Command::ping);
  expect_own({});
}

void Link::cancel(std::function<void()> done) {
  const auto make = [&](Observer& observer) {
    return worker_.make_link(server(), {.user = user_, .database = ""}, observer);
  };
  const auto kill = [thread = server_thread()](tidemark::Link& other) {
    other.query(fmt::format("KILL QUERY {}", thread), {});
    other.stream().flush();
  };
  run_errand(worker_, make, kill, std::move(done));
}

// An idle server sends an error before it closes.
bool Link::unsolicited(std::string_view& in) {
  std::string scratch;
  const Frame packet = frame(in, max_whole_payload, scratch);
  if (packet.state == Frame::State::need_more) return true;
  if (const std::optional<SqlError> error = parse_error(packet.payload)) fail(*error);
  return false;
}

void Link::say_goodbye(std::string& out) { write_command(out, Command::quit); }

}  // namespace tidemark::mysql
