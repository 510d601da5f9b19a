#include "proxy/client/relay.hpp"

#include "proxy/client/client.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {

Relay::Relay(Client* client, Pooled& connection)
    : client_(client),
      connection_(connection),
      can_retry_(client != nullptr && client->dispatcher().can_retry()),
      cluster_(connection.link().worker().cluster()),
      server_(connection.link().server()),
      queue_(connection.is_shared() ? &connection.link().worker().queueing : nullptr) {
  if (client_ != nullptr) client_->dispatcher().relay_started(*this);
  cluster_.read_started(server_);
  if (queue_ != nullptr) ++queue_->reads;
}

Relay::~Relay() {
  cluster_.read_ended(server_);
  if (queue_ != nullptr) --queue_->reads;
}

std::string& Relay::out() { return can_retry_ ? held_ : client_->out(); }

void Relay::release() {
  if (std::exchange(can_retry_, false)) client_->out().append(held_);
}

Exchange::Step Relay::consume(std::string_view& in) {
  const Step step = read(in);
  if (client_ == nullptr || step != Step::need_more) return step;
  if (can_retry_ && held_.size() <= max_held) return step;
  if (client_->dispatcher().is_unconfirmed()) {
    evict();
    return step;
  }
  reply_.streamed = true;
  release();
  client_->stream_reply(connection_);
  return step;
}

void Relay::finish() {
  if (client_ == nullptr) return;
  if (client_->dispatcher().is_unconfirmed())
    return std::exchange(client_, nullptr)->dispatcher().replied_early(reply_, std::move(held_));
  release();
  std::exchange(client_, nullptr)->dispatcher().replied(reply_);
}

bool Relay::retry_on_source() {
  if (!can_retry_ || client_ == nullptr || !client_->dispatcher().can_retry()) return false;
  std::exchange(client_, nullptr)->dispatcher().retry(Dispatcher::Setback::refused);
  return true;
}

void Relay::evict() {
  if (can_retry_ && client_ != nullptr)
    std::exchange(client_, nullptr)->dispatcher().retry(Dispatcher::Setback::evicted);
}

void Relay::lost(const SqlError& why) {
  if (client_ == nullptr) return;
  Client& client = *std::exchange(client_, nullptr);
  if (can_retry_) return client.dispatcher().retry(Dispatcher::Setback::dropped);
  client.dispatcher().reply_lost(why);
}

void Relay::detach() { client_ = nullptr; }

}  // namespace tidemark
