#pragma once

#include <utility>

#include <boost/asio/io_context.hpp>

#include "proxy/net/loop.hpp"

namespace tidemark::net {

// For the few files that use Asio themselves.
struct Loop::Impl {
  boost::asio::io_context io{1};
};

}  // namespace tidemark::net
