#include "proxy/postgres/link.hpp"

#include <fmt/core.h>

#include "proxy/postgres/sql_text.hpp"
#include "proxy/runtime/worker.hpp"
#include "proxy/server/errand.hpp"
#include "proxy/server/isolation.hpp"

namespace tidemark::postgres {
namespace {

constexpr std::size_t max_own_result = std::size_t{64} << 20;

// The reply to one of Tidemark's own simple queries.
class OwnQuery final : public Exchange {
 public:
  OwnQuery(Link& link, Link::Callback callback) : link_(link), callback_(std::move(callback)) {}

  Step consume(std::string_view& in) override {
    for (;;) {
      const Frame next = frame(in, max_own_result - size_);
      if (next.status == Frame::Status::need_more) return Step::need_more;
      if (next.status != Frame::Status::whole) return Step::broken;
      in.remove_prefix(next.size);
      size_ += next.size;
      const Message& message = next.message;
      if (message.type == backend::data_row) {
        std::optional<Row> row = parse_data_row(message.body);
        if (!row) return Step::broken;
        result_.rows.push_back(std::move(*row));
      } else if (message.type == backend::error_response) {
        std::optional<ErrorResponse> response = parse_error_response(message.body);
        if (!response) return Step::broken;
        result_.error = std::move(response->error);
      } else if (message.type == backend::notification_response) {
        link_.notify(message.raw);
      } else if (message.type == backend::ready_for_query) {
        const std::optional<TransactionStatus> status = parse_ready_for_query(message.body);
        link_.status = status.value_or(link_.status);
        return status ? Step::done : Step::broken;
      }
    }
  }

  void finish() override {
    if (callback_) callback_(result_);
  }

  void lost(const SqlError& why) override {
    if (!result_.error) result_.error = why;
    finish();
  }

 private:
  Link& link_;
  Link::Callback callback_;
  QueryResult result_;
  std::size_t size_ = 0;
};

}  // namespace

Link::Link(Worker& worker, ServerIndex server, Observer& observer, const Identity& identity)
    : tidemark::Link(worker, server, observer),
      login_(std::make_unique<ServerLogin>(
          ServerLogin::Options{identity.user, worker.setup().server_password(identity.user), identity.database,
                               identity.parameters, tls_use(), is_unix()},
          worker.scram_cache)) {}

Link::Link(Worker& worker, ServerIndex server, Observer& observer, BackendKey key)
    : tidemark::Link(worker, server, observer),
      login_(std::make_unique<CancelLogin>(key, tls_use(), is_unix())),
      cancels_(true) {}

void Link::query(std::string_view sql, Callback callback) {
  write_query(output(), sql);
  expect(std::make_unique<OwnQuery>(*this, std::move(callback)));
}

// A standby is read-only for every user, so there is nothing to set.
void Link::introduce(Role role, Callback callback) {
  // Until it has freed one large block, glibc hands a backend's heap back to the kernel after each long statement, and
  // faults it in again for the next. See M_MMAP_THRESHOLD in mallopt(3).
  if (role == Role::replica) query("SELECT pg_catalog.octet_length(pg_catalog.repeat('x', 500000))", {});
  query("SELECT " + std::string(instance_sql), std::move(callback));
}

void Link::capture(const std::vector<std::string>& /*tables*/, std::function<void(std::optional<Snapshot>)> done) {
  const std::vector<std::string>& custom = worker_.custom_settings.names();
  query(capture_sql(custom), [this, asked = custom.size(), done = std::move(done)](QueryResult& result) {
    done(read_capture(result, asked, worker_));
  });
}

void Link::apply(const Settings* from, const std::shared_ptr<const Settings>& to) { carry(apply_sql(from, *to), to); }

void Link::begin(const sql::TransactionModes& modes, Start start) {
  prelude(begin_sql(modes) + (start == Start::after_a_read ? "; SELECT" : ""));
  if (start == Start::failed) query(failing_sql, {});
}

void Link::take_over(const Settings& from, const std::shared_ptr<const Settings>& to, bool /*autocommit*/) {
  if (&from == to.get()) return;
  prelude(fmt::format("{}; SET default_transaction_isolation = '{}'; SET default_transaction_read_only = {}",
                      apply_sql(&from, *to), spelling_of(to->isolation), to->read_only));
}

void Link::keep_alive() { query("", {}); }

bool Link::reset() {
  statements = {};
  prelude("DISCARD ALL");
  stream().flush();
  return true;
}

void Link::cancel(std::function<void()> done) {
  const auto make = [&](Observer& observer) {
    return Pointer(new Link(worker_, server(), observer, server_login().backend_key()));
  };
  run_errand(worker_, make, [](tidemark::Link&) {}, std::move(done));
}

bool Link::unsolicited(std::string_view& in) {
  for (;;) {
    const Frame next = frame(in, ReplyReader::max_whole_message_size);
    if (next.status != Frame::Status::whole) return next.status == Frame::Status::need_more;
    in.remove_prefix(next.size);
    const char type = next.message.type;
    if (type == backend::error_response) {
      if (auto response = parse_error_response(next.message.body)) fail(response->error);
      return false;
    }
    if (type != backend::notification_response && type != backend::notice_response && type != backend::parameter_status)
      return false;
    notify(next.message.raw);
  }
}

void Link::say_goodbye(std::string& out) {
  if (!cancels_) write_terminate(out);
}

}  // namespace tidemark::postgres
