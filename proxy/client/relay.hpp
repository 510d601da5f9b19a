#pragma once

#include "proxy/client/request.hpp"
#include "proxy/server/pool.hpp"
#include "proxy/server/queueing.hpp"

namespace tidemark {

class Client;

// Carries one reply from a server to a client. A Replica's is held back while it is small, so that the read can still
// be run again elsewhere. Without a client it reads the reply and drops it.
class Relay : public Exchange {
 public:
  static constexpr std::size_t max_held = std::size_t{32} << 10;

  // `client` is null for a reply that nobody sees.
  Relay(Client* client, Pooled& connection);
  ~Relay() override;

  Step consume(std::string_view& in) final;
  void finish() override;
  void lost(const SqlError& why) final;
  bool has_client() const final { return client_ != nullptr; }
  void evict() final;

  // The client no longer waits.
  void detach();
  bool can_retry() const { return can_retry_; }
  Pooled& connection() { return connection_; }

 protected:
  virtual Step read(std::string_view& in) = 0;

  // Where the client's bytes go. Only while it has a client.
  std::string& out();
  // For an error from the server. True if the read now runs on the Source, so that the error is nobody's.
  bool retry_on_source();

  Client* client_;
  Pooled& connection_;
  Reply reply_;

 private:
  void release();

  bool can_retry_;
  routing::Cluster& cluster_;
  ServerIndex server_;
  Queueing* queue_;  // if it is counted there
  std::string held_;
};

}  // namespace tidemark
