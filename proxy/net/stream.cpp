#include "proxy/net/stream.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <utility>

#include "proxy/net/byte_queue.hpp"
#include "proxy/net/connector.hpp"
#include "proxy/net/endpoint.hpp"
#include "proxy/net/poller.hpp"
#include "proxy/net/tls_session.hpp"

namespace tidemark::net {
namespace {

constexpr std::size_t idle_capacity = 512;                // of a buffer; a larger one is given back once it is empty
constexpr std::size_t bulk_size = std::size_t{64} << 10;  // from here on, saving a copy is worth a large buffer
constexpr std::chrono::seconds trim_interval{1};
constexpr std::chrono::seconds linger_limit{5};

}  // namespace

class Stream::Impl final : public Poller::Watcher,
                           public Poller::Flusher,
                           public Poller::Alarm,
                           public std::enable_shared_from_this<Impl> {
 public:
  Impl(Loop& loop, Handler& handler) : loop_(loop), poller_(poller_of(loop)), handler_(handler) {}
  ~Impl() { release(); }

  void adopt(Descriptor socket, int family) {
    is_unix_ = family == AF_UNIX;
    Endpoint peer;
    const bool has_ip = !is_unix_ && ::getpeername(socket.get(), peer.data(), &peer.size) == 0;
    peer_ = has_ip ? peer.ip_address().text() : is_unix_ ? "[local]" : "[gone]";
    state_ = State::open;
    attach(std::move(socket));
  }

  void connect(const Address& address) {
    is_unix_ = address.is_unix();
    peer_ = address.text();
    state_ = State::open;
    connector_ = std::make_shared<Connector>(loop_, [this](Descriptor socket, const std::string& error) {
      const auto alive = shared_from_this();
      connector_.reset();
      if (!socket) return end(error);
      attach(std::move(socket));
      if (state_ == State::open) handler_.on_connected();
    });
    connector_->start(address);
  }

  void flush() {
    if (output_.empty()) return;
    if (state_ <= State::open) {
      if (tls_) {
        tls_->send(output_);
        after_tls();
      } else if (blocked_) {
        unsent_.append(output_);
      } else if (const std::size_t sent = send(output_); sent < output_.size()) {
        unsent_.append(std::string_view(output_).substr(sent));
        block();
      }
      owes_drained_ = owes_drained_ || backlog() > 0;
      trim_later();
    }
    output_.clear();
  }

  void flush_soon() {
    if (!std::exchange(flush_is_due_, true)) poller_.flush_soon(shared_from_this());
  }

  void start_tls(const TlsContext& context, const std::string& host) {
    if (state_ > State::open) return;
    flush();
    tls_ = std::make_unique<TlsSession>(context, host, unsent_);
    const std::string early(input_.view());
    input_.clear();
    tls_->receive(early, input_);
    after_tls();
  }

  void close() {
    if (state_ != State::open) return abandon();
    flush();
    state_ = State::closing;
    paused_ = false;
    poller_.keep(shared_from_this());
    poller_.schedule(*this, Clock::now() + linger_limit);
    watch();
    linger();
  }

  // Ends it at once, unless close() has come first.
  void abandon() {
    if (state_ != State::closing) release();
  }

  std::size_t backlog() const { return unsent_.size() + (tls_ ? tls_->held() : 0); }

 private:
  friend class Stream;
  enum class State : std::uint8_t { unused, open, closing, closed };

  void attach(Descriptor socket) {
    socket_ = std::move(socket);
    blocked_ = !unsent_.empty();
    watch();
    if (state_ == State::closing) linger();
  }

  // pause() leaves the socket watched until something arrives, so that most pauses cost no system call.
  void watch() {
    if (!socket_) return;
    const std::uint32_t events = (paused_ ? 0U : EPOLLIN) | (blocked_ ? EPOLLOUT : 0U);
    if (poller_.watch(socket_.get(), *this, events)) return;
    poller_.defer([self = shared_from_this(), why = error_text(errno)] { self->end(why); });
  }

  void on_ready(std::uint32_t events) override {
    const auto alive = shared_from_this();
    if (blocked_ && events != EPOLLIN) write();
    if (socket_ && events != EPOLLOUT) paused_ ? watch() : read();
    if (state_ == State::closing) linger();
    if (state_ == State::open && owes_drained_ && backlog() == 0) {
      owes_drained_ = false;
      handler_.on_drained();
    }
  }

  void on_flush_due() override {
    flush_is_due_ = false;
    flush();
  }

  void on_due() override {
    const auto alive = shared_from_this();
    if (state_ == State::closing) return end({});
    trim();
  }

  // What input() shows may move only when on_input() follows, so room is made after a read and not before it.
  void read() {
    const bool in_place = !tls_ && state_ == State::open && input_.room().size() >= bulk_size;
    const std::span<char> target = in_place ? input_.room() : poller_.scratch();
    const ssize_t result =
        ::recv(socket_.get(), target.data(), std::min(target.size(), Poller::max_read_size), MSG_DONTWAIT);
    if (result < 0 && errno == EAGAIN) return;
    if (tls_ && tls_->ended()) return end(tls_->end_reason());
    if (result <= 0) return on_end_of_input(result == 0 ? 0 : errno);

    const std::string_view bytes(target.data(), static_cast<std::size_t>(result));
    const std::size_t size_before = input_.size();
    if (tls_) {
      ByteQueue unwanted;
      tls_->receive(bytes, state_ == State::open ? input_ : unwanted);
      after_tls();
    } else if (in_place) {
      input_.commit(bytes.size());
    } else if (state_ == State::open) {
      if (bytes.size() >= bulk_size) input_.reserve(Poller::max_read_size);
      input_.append(bytes);
    }
    if (input_.size() == size_before) return;
    trim_later();
    handler_.on_input();
  }

  void on_end_of_input(int error) {
    if (error != 0) return end(error_text(error));
    if (state_ == State::open || !blocked_) return end("closed by the peer");
    paused_ = true;  // it may have closed only its sending half, and still want the rest
    watch();
  }

  // An error counts as a full socket here. The loop then meets it again in write(), where a handler may be called.
  std::size_t send(std::string_view bytes) {
    const ssize_t result = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return result < 0 ? 0 : static_cast<std::size_t>(result);
  }

  void block() {
    blocked_ = true;
    watch();
  }

  void write() {
    const std::size_t sent = send(unsent_.view());
    unsent_.consume(sent);
    if (sent == 0 && errno != EAGAIN) {
      const int error = errno;
      if (state_ == State::closing || queued(SIOCINQ) == 0) return end(error_text(error));
      // The peer's last words come first, and reading them leads to the end.
      ::shutdown(socket_.get(), SHUT_RDWR);
      unsent_.clear();
    }
    blocked_ = !unsent_.empty();
    if (!blocked_) watch();
  }

  void after_tls() {
    if (!blocked_ && !unsent_.empty()) {
      unsent_.consume(send(unsent_.view()));
      if (!unsent_.empty()) block();
    }
    // This makes the socket readable, so that the loop reports the end.
    if (tls_->ended()) ::shutdown(socket_.get(), SHUT_RD);
  }

  // Closing a socket with unread input resets it, and drops what the peer has not acknowledged. So wait for that.
  void linger() {
    if (!socket_ || backlog() > 0) return;
    const bool acknowledged = is_unix_ || queued(SIOCOUTQ) == 0;
    if (!std::exchange(said_goodbye_, true)) {
      if (tls_) {
        tls_->say_goodbye();
        send(unsent_.view());
        unsent_.clear();
      }
      if (!acknowledged) ::shutdown(socket_.get(), SHUT_WR);
    }
    if (acknowledged || paused_) end({});
  }

  int queued(unsigned long direction) const {
    int size = 0;
    ::ioctl(socket_.get(), direction, &size);
    return size;
  }

  void trim_later() {
    if (trim_is_due_ || std::max({input_.capacity(), unsent_.capacity(), output_.capacity()}) <= idle_capacity) return;
    trim_is_due_ = true;
    poller_.schedule(*this, Clock::now() + trim_interval);
  }

  void trim() {
    if (input_.empty()) input_ = {};
    if (unsent_.empty()) unsent_ = {};
    if (output_.empty()) output_.shrink_to_fit();
    trim_is_due_ = false;
    trim_later();
  }

  // The caller holds a reference to this.
  void end(std::string_view why) {
    const State was = state_;
    release();
    if (was == State::closing) poller_.drop(shared_from_this());
    if (was == State::open) handler_.on_closed(why);
  }

  void release() {
    state_ = State::closed;
    poller_.watch(socket_.get(), *this, 0);
    poller_.cancel(*this);
    socket_ = {};
    connector_.reset();
    unsent_ = {};
  }

  Loop& loop_;
  Poller& poller_;
  Handler& handler_;  // may be gone unless the state is open
  Descriptor socket_;
  State state_ = State::unused;
  bool is_unix_ = false;
  bool paused_ = false;
  bool blocked_ = true;  // until the socket is there and takes bytes
  bool owes_drained_ = false;
  bool flush_is_due_ = false;
  bool trim_is_due_ = false;
  bool said_goodbye_ = false;
  ByteQueue input_;
  std::string output_;
  ByteQueue unsent_;
  std::unique_ptr<TlsSession> tls_;
  std::shared_ptr<Connector> connector_;
  std::string peer_;
};

Accepted::Accepted(int descriptor, int family) : descriptor_(descriptor), family_(family) {}

Accepted::Accepted(Accepted&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), family_(other.family_) {}

Accepted::~Accepted() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Stream::Stream(Loop& loop, Handler& handler) : impl_(std::make_shared<Impl>(loop, handler)) {}

Stream::~Stream() { impl_->abandon(); }

Stream::Impl& Stream::fresh() {
  if (impl_->state_ != Impl::State::unused) {
    impl_->abandon();
    impl_ = std::make_shared<Impl>(impl_->loop_, impl_->handler_);
  }
  return *impl_;
}

void Stream::adopt(Accepted socket) {
  fresh().adopt(Descriptor(std::exchange(socket.descriptor_, -1)), socket.family_);
}

void Stream::connect(const Address& address) { fresh().connect(address); }

std::string_view Stream::input() const { return impl_->input_.view(); }

void Stream::consume(std::size_t size) { impl_->input_.consume(size); }

void Stream::pause() {
  if (impl_->state_ != Impl::State::closing) impl_->paused_ = true;
}

void Stream::resume() {
  if (impl_->state_ != Impl::State::closing && std::exchange(impl_->paused_, false)) impl_->watch();
}

std::string& Stream::output() { return impl_->output_; }

void Stream::flush() { impl_->flush(); }

void Stream::flush_soon() { impl_->flush_soon(); }

std::size_t Stream::backlog() const { return impl_->backlog(); }

void Stream::start_tls(const TlsContext& context, const std::string& host) { impl_->start_tls(context, host); }

bool Stream::is_unix() const { return impl_->is_unix_; }

std::string Stream::peer() const { return impl_->peer_; }

void Stream::close() { impl_->close(); }

}  // namespace tidemark::net
