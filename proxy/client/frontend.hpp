#pragma once

#include <optional>
#include <span>
#include <string>

#include "proxy/catalog/catalog.hpp"
#include "proxy/client/profiles.hpp"
#include "proxy/server/pool.hpp"

namespace tidemark {

// For a connection that ends under a write.
inline constexpr std::string_view outcome_unknown_state = "08007";

// What a Dispatcher needs from the protocol that its client speaks.
class Frontend : public Texts {
 public:
  virtual void welcome(const Profile& profile) = 0;
  // The settings have been captured anew, and may change how the request's text splits.
  virtual void reconsider() {}

  // Writes the request to a server, with a Relay for the reply.
  virtual void send(Pooled& connection) = 0;
  // For a request that Tidemark answers. There is a value for each of its controls that returns one.
  virtual void answer(std::span<const std::optional<std::string>> values, bool transaction_had_failed) = 0;
  // `transaction` is where the client's transaction is open, if it is. True if the error ends the request; false if it
  // has been sent through that connection, so that the transaction fails there too.
  virtual bool refuse(const SqlError& error, Pooled* transaction) = 0;
  // For a reply that was kept back.
  virtual void pass_on(std::string_view reply) = 0;
  // Nothing more keeps the end of the reply from the client.
  virtual void request_finished() = 0;

  virtual void source_attached(Pooled& /*connection*/) {}
  virtual void source_detached() = 0;
  // Whether the protocol has something of the client's on the Source that cannot be made again.
  virtual bool needs_source_connection() const { return false; }
  // Removes from a Source connection what another client must not find there.
  virtual void vacate(Link& source, bool wrote) = 0;
  virtual void notified(std::string_view /*message*/) {}
  virtual void hang_up(const SqlError& why) = 0;

 protected:
  ~Frontend() = default;
};

}  // namespace tidemark
