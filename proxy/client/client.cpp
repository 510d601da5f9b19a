#include "proxy/client/client.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/random.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

Client::Client(Worker& worker)
    : worker_(worker),
      stream_(worker.loop, *this),
      secret_(static_cast<std::uint32_t>(random_number())),
      id_(worker.registry().add(worker, secret_)),
      dispatcher_(worker, *this, id_) {}

Client::~Client() = default;

void Client::start(net::Accepted socket) {
  worker_.metrics.client_opened();
  stream_.adopt(std::move(socket));
  log_in_again();
}

void Client::log_in_again() {
  logging_in_ = held_ = true;
  login_timer_ = std::make_unique<net::Timer>(worker_.loop, [this] {
    worker_.metrics.login_failed();
    hang_up({"08006", 1159, "tidemark: the login took longer than limits.login_time"});
  });
  login_timer_->set(net::Clock::now() + worker_.config().limits.login_time);
  advance_login();
}

TlsUse Client::tls_use() const {
  if (!worker_.setup().client_tls) return TlsUse::never;
  return worker_.config().tls.clients.required ? TlsUse::always : TlsUse::if_possible;
}

void Client::advance_login() {
  while (Login* const exchange = login()) {
    std::string_view in = input();
    const std::size_t size = in.size();
    const Login::Step step = exchange->advance(in, out());
    stream_.consume(size - in.size());
    switch (step) {
      case Login::Step::need_more:
        return stream_.flush();
      case Login::Step::start_tls:
        if (!worker_.setup().client_tls) return close();  // by a reload, just now
        stream_.start_tls(*worker_.setup().client_tls);
        break;
      case Login::Step::done:
        logging_in_ = false;
        return authenticated();
      case Login::Step::failed:
        log::info("a login from {} failed: {}", stream_.peer(), exchange->error().message);
        worker_.metrics.login_failed();
        return close();
    }
  }
}

void Client::log_in(Identity identity, std::string_view application, bool asks_for_source) {
  const User* const user = worker_.setup().user(identity.user);
  if (user == nullptr)
    return hang_up({"28000", 1045, "tidemark: the user has just been removed from the configuration"});
  if (!counted_ && !worker_.admit()) {
    return hang_up({worker_.config().protocol == Protocol::postgres ? "53300" : "08004", 1040,
                    "tidemark: too many clients; the limit is limits.clients"});
  }
  counted_ = true;
  worker_.registry().set_user(id_, identity.user);
  always_source_ = asks_for_source || user->read_source;
  set_application(application);
  dispatcher_.log_in(std::move(identity));
}

void Client::set_application(std::string_view application) {
  dispatcher_.force_source(always_source_ || worker_.setup().rules.is_source_application(application));
}

std::function<void()> Client::while_open(std::function<void()> callback) {
  return [weak = weak_from_this(), callback = std::move(callback)] {
    if (const auto self = weak.lock(); self && !self->closed_) callback();
  };
}

void Client::welcomed() {
  login_timer_.reset();
  stream_.flush();
  hold_requests(false);
}

void Client::hold_requests(bool held) {
  held_ = held;
  pump();
}

void Client::classify(std::string_view text, const sql::Syntax& syntax, Facts& facts) {
  facts.take(worker_.known_reads.classify(text, syntax), syntax, worker_.setup().rules);
  facts.large = text.size() > SharedStatement::large_size;
}

void Client::on_input() {
  if (logging_in_) {
    advance_login();
  } else if (uploading_) {
    continue_upload();
  } else {
    pump();
  }
  const bool waiting = dispatcher_.busy() || stream_.backlog() > max_backlog || held_;
  if (!closed_ && !uploading_ && waiting && input().size() > request_size_ + max_backlog) {
    paused_ = true;
    stream_.pause();
  }
}

void Client::pump() {
  if (std::exchange(pumping_, true)) return;
  while (!closed_ && !held_ && !dispatcher_.busy() && stream_.backlog() <= max_backlog) {
    if (std::exchange(paused_, false)) stream_.resume();
    if (input().empty() || !next_request()) break;
  }
  pumping_ = false;
  if (worker_.draining()) leave_if_idle();
}

void Client::submit(const Request& request, std::size_t size) {
  request_size_ = size;
  dispatcher_.submit(request);
}

void Client::request_finished() {
  uploading_ = mid_reply_ = false;
  const bool flush = conclude();
  stream_.consume(std::exchange(request_size_, 0));
  if (flush) stream_.flush();
  pump();
}

void Client::stream_reply(Pooled& connection) {
  mid_reply_ = true;
  stream_.flush();
  if (stream_.backlog() <= max_backlog) return;
  connection.link().stream().pause();
  if (connection.role() == Role::replica) connection.blocked();
}

void Client::on_drained() {
  if (Relay* const relay = dispatcher_.relay()) relay->connection().link().stream().resume();
  pump();
}

void Client::start_upload() {
  before_upload();
  stream_.consume(std::exchange(request_size_, 0));
  uploading_ = true;
  continue_upload();
}

void Client::continue_upload() {
  // The server has failed it. What is still to come is dropped with the next request.
  if (dispatcher_.relay() == nullptr) return void(uploading_ = false);
  Link& link = dispatcher_.relay()->connection().link();
  std::string_view in = input();
  const std::size_t size = in.size();
  uploading_ = upload(in, link.output());
  if (closed_) return;
  stream_.consume(size - in.size());
  link.stream().flush();
  paused_ = uploading_ && link.stream().backlog() > max_backlog;
  if (!paused_) return stream_.resume();
  stream_.pause();
  link.when_drained = [this] {
    if (uploading_) continue_upload();
  };
}

// Its end would say that all is well.
void Client::drop_withheld_reply() {
  if (dispatcher_.withholds_reply()) out().clear();
}

void Client::hang_up(const SqlError& why) {
  if (closed_) return;
  log::debug("closing the connection from {}: {}", stream_.peer(), why.message);
  worker_.metrics.error(why.sqlstate);
  drop_withheld_reply();
  dispatcher_.close();
  if (!mid_reply_) write_fatal(why);
  close();
}

void Client::terminate(std::function<void()> done) {
  Relay* const relay = dispatcher_.relay();
  relay != nullptr && relay->connection().role() == Role::source ? relay->connection().link().cancel(std::move(done))
                                                                 : done();
  close();
}

void Client::leave_if_idle() {
  const bool has_work =
      !held_ && (dispatcher_.busy() || dispatcher_.transaction().open() || !input().empty() || stream_.backlog() > 0);
  if (closed_ || has_work) return;
  // A MySQL server closes without a word, and drivers expect that.
  worker_.config().protocol == Protocol::postgres ? hang_up({"57P01", 0, "tidemark: the proxy is shutting down"})
                                                  : close();
}

void Client::on_closed(std::string_view /*why*/) { close(); }

void Client::close() {
  if (std::exchange(closed_, true)) return;
  if (login_timer_) login_timer_->cancel();
  drop_withheld_reply();
  dispatcher_.close();
  stream_.close();
  worker_.metrics.client_closed();
  worker_.client_closed(*this, counted_);
}

}  // namespace tidemark
