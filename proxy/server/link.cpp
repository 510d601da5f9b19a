#include "proxy/server/link.hpp"

#include <algorithm>

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

SqlError connection_error(std::string message) {
  constexpr std::uint16_t er_net_read_error = 1158;
  return {"08006", er_net_read_error, "tidemark: " + std::move(message)};
}

void Link::Retire::operator()(Link* link) const {
  link->close();
  link->worker_.retire(std::shared_ptr<Link>(link));
}

Link::Link(Worker& worker, ServerIndex server, Observer& observer)
    : worker_(worker), observer_(observer), server_(server), stream_(worker.loop, *this) {}

Link::~Link() = default;

void Link::connect() { stream_.connect(worker_.address(server_)); }

bool Link::is_unix() const { return worker_.address(server_).is_unix(); }

TlsUse Link::tls_use() const {
  switch (worker_.config().tls.servers.mode) {
    case net::ConnectTls::Mode::disable:
      return TlsUse::never;
    case net::ConnectTls::Mode::prefer:
      return TlsUse::if_possible;
    default:
      return TlsUse::always;
  }
}

void Link::on_connected() {
  connected_ = true;
  worker_.metrics.server_connection_opened(server_);
  advance_login();
}

void Link::advance_login() {
  for (;;) {
    std::string_view in = stream_.input();
    const std::size_t size = in.size();
    const Login::Step step = login().advance(in, stream_.output());
    stream_.consume(size - in.size());
    if (step == Login::Step::failed) return fail(login().error());
    if (step == Login::Step::start_tls) {
      stream_.start_tls(worker_.setup().server_tls, worker_.setup().servers[server_].certificate_host);
      continue;
    }
    stream_.flush();
    if (step == Login::Step::done) {
      logged_in_ = true;
      observer_.on_logged_in();
    }
    return;
  }
}

void Link::on_input() {
  if (!logged_in_) return advance_login();
  while (!closed_) {
    std::string_view in = stream_.input();
    const std::size_t size = in.size();
    if (size == 0) return;
    if (owed_.empty()) {
      if (!unsolicited(in)) return fail(connection_error(worker_.server_name(server_) + " ended the connection"));
      return stream_.consume(size - in.size());
    }
    const Exchange::Step step = owed_.front()->consume(in);
    if (closed_) return;
    stream_.consume(size - in.size());
    if (step == Exchange::Step::need_more) return;
    if (step == Exchange::Step::broken) {
      return fail(connection_error(worker_.server_name(server_) + " sent a reply that is malformed or too large"));
    }
    const std::unique_ptr<Exchange> finished = std::move(owed_.front());
    owed_.pop_front();
    finished->finish();
    if (!owed_.empty()) head_since_ = net::Clock::now();
    if (!closed_ && owed_.empty()) observer_.on_idle();
  }
}

void Link::on_drained() {
  if (when_drained) std::exchange(when_drained, nullptr)();
}

void Link::on_closed(std::string_view why) {
  fail(connection_error(fmt::format("{} {}: {}", logged_in_ ? "lost the connection to" : "could not connect to",
                                    worker_.server_name(server_), why)));
}

void Link::fail(const SqlError& why) {
  if (closed_) return;
  logged_in_ = false;
  close();
  // The exchanges live on with the Link: one of them may be what called this.
  for (std::size_t index = 0; index < owed_.size(); ++index) owed_[index]->lost(why);
  observer_.on_lost(why);
}

void Link::close() {
  if (std::exchange(closed_, true)) return;
  if (logged_in_ && owed_.empty()) say_goodbye(stream_.output());
  stream_.close();
  if (connected_) worker_.metrics.server_connection_closed(server_);
}

void Link::carry(std::string_view sql, std::shared_ptr<const Settings> settings) {
  query(sql, [this, settings = std::move(settings)](QueryResult& result) {
    if (!result.error || closed_) return;
    log::warning("{} refused to set a connection up: {}", worker_.server_name(server_), result.error->message);
    if (settings) settings->refused_until = net::Clock::now() + std::chrono::seconds(5);
    fail(*result.error);
  });
}

bool Link::has_client() const {
  return std::ranges::any_of(owed_, [](const auto& exchange) { return exchange->has_client(); });
}

void Link::evict(bool spare_first) {
  // By index: an evicted client goes on at once, and that can add to this queue.
  for (std::size_t index = spare_first ? 1 : 0, end = owed_.size(); index < end; ++index) owed_[index]->evict();
}

}  // namespace tidemark
