#include "proxy/runtime/http_server.hpp"

#include <list>
#include <sstream>
#include <utility>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "proxy/net/listener.hpp"

namespace tidemark {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t max_connections = 256;
constexpr std::chrono::seconds request_limit{10};

}  // namespace

class HttpServer::Impl {
 public:
  Impl(net::Loop& loop, const net::Address& address, Handler handler)
      : loop_(loop), handler_(std::move(handler)), listener_(loop, address, [this](net::Accepted socket) {
          // The oldest makes room, so that silent connections cannot keep a health check out.
          if (connections_.size() == max_connections) connections_.pop_front();
          connections_.emplace_back(*this).start(std::move(socket), std::prev(connections_.end()));
        }) {}

 private:
  class Connection final : net::Stream::Handler {
   public:
    explicit Connection(Impl& server)
        : server_(server), stream_(server.loop_, *this), timer_(server.loop_, [this] { end(); }) {}

    void start(net::Accepted socket, std::list<Connection>::iterator place) {
      place_ = place;
      stream_.adopt(std::move(socket));
      timer_.set(net::Clock::now() + request_limit);
    }

   private:
    void on_input() override {
      boost::system::error_code error;
      stream_.consume(parser_.put(boost::asio::buffer(stream_.input().data(), stream_.input().size()), error));
      if (error == http::error::need_more) return;
      const http::verb verb = parser_.get().method();
      const std::string_view target(parser_.get().target().data(), parser_.get().target().size());
      HttpReply reply = error ? HttpReply{.status = 400, .body = "bad request\n"}
                        : verb != http::verb::get && verb != http::verb::head
                            ? HttpReply{.status = 405, .body = "only GET and HEAD\n"}
                            : server_.handler_(target.substr(0, target.find('?')));
      http::response<http::string_body> response(static_cast<http::status>(reply.status), 11, std::move(reply.body));
      response.set(http::field::content_type, reply.content_type);
      response.keep_alive(false);
      response.prepare_payload();
      std::ostringstream head;
      head << response.base();
      stream_.output().append(head.str()).append(verb == http::verb::head ? "" : response.body());
      stream_.close();
      end();
    }

    void on_closed(std::string_view /*why*/) override { end(); }
    void end() { server_.connections_.erase(place_); }

    Impl& server_;
    net::Stream stream_;
    net::Timer timer_;
    http::request_parser<http::empty_body> parser_;
    std::list<Connection>::iterator place_;
  };

  net::Loop& loop_;
  Handler handler_;
  std::list<Connection> connections_;
  net::Listener listener_;
};

HttpServer::HttpServer(net::Loop& loop, const net::Address& address, Handler handler)
    : impl_(std::make_unique<Impl>(loop, address, std::move(handler))) {}

HttpServer::~HttpServer() = default;

}  // namespace tidemark
