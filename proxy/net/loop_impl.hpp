#pragma once

#include <optional>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>

#include "proxy/net/loop.hpp"
#include "proxy/net/poller.hpp"

namespace tidemark::net {

// For the few files that use Asio themselves.
struct Loop::Impl {
  Impl();
  ~Impl();

  void await_poller();
  void await_signal();

  Poller poller;
  boost::asio::io_context io{1};
  boost::asio::posix::stream_descriptor poller_set{io, poller.descriptor()};
  std::optional<boost::asio::signal_set> signals;
  std::function<void()> termination_handler;
  std::function<void()> hangup_handler;
};

}  // namespace tidemark::net
