#include "proxy/net/connector.hpp"

#include <cerrno>
#include <utility>

namespace tidemark::net {

Connector::Connector(Loop& loop, Done done)
    : loop_(loop), done_(std::move(done)), timer_(loop, [this] { give_up_attempt(ETIMEDOUT); }) {}

Connector::~Connector() { stop_waiting(); }

void Connector::start(const Address& address) {
  resolve(loop_, address, [weak = weak_from_this()](Resolution resolution) {
    if (const auto self = weak.lock()) {
      self->resolution_ = std::move(resolution);
      self->try_next();
    }
  });
}

void Connector::try_next() {
  while (next_ < resolution_.endpoints.size()) {
    const Endpoint& endpoint = resolution_.endpoints[next_++];
    socket_ = endpoint.open_socket();
    if (socket_ && (::connect(socket_.get(), endpoint.data(), endpoint.size) == 0 || errno == EINPROGRESS) &&
        poller_of(loop_).watch(socket_.get(), *this, EPOLLOUT)) {
      if (next_ < resolution_.endpoints.size()) timer_.set(Clock::now() + attempt_limit);
      return;
    }
    resolution_.error = error_text(errno);
  }
  socket_ = {};
  finish();
}

void Connector::on_ready(std::uint32_t /*events*/) {
  int error = 0;
  socklen_t size = sizeof(error);
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return give_up_attempt(error);
  stop_waiting();
  finish();
}

void Connector::give_up_attempt(int error_number) {
  stop_waiting();
  resolution_.error = error_text(error_number);
  try_next();
}

void Connector::stop_waiting() {
  timer_.cancel();
  poller_of(loop_).watch(socket_.get(), *this, 0);
}

void Connector::finish() {
  const auto alive = shared_from_this();
  done_(std::move(socket_), resolution_.error);
}

}  // namespace tidemark::net
