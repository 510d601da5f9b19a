#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/net/address.hpp"
#include "proxy/net/loop.hpp"

namespace tidemark {

struct HttpReply {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

// Answers GET and HEAD, one request for each connection. It must outlive the loop's run().
class HttpServer {
 public:
  using Handler = std::function<HttpReply(std::string_view path)>;

  // Throws std::runtime_error if it cannot bind.
  HttpServer(net::Loop& loop, const net::Address& address, Handler handler);
  ~HttpServer();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tidemark
