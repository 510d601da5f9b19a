#include "proxy/commands/fetch.hpp"

#include <fmt/core.h>

#include <utility>
// Asio 1.74 needs <utility> first.
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace tidemark::commands {
namespace {

constexpr std::chrono::seconds time_limit{10};
constexpr std::size_t max_answer_size = 8 << 20;

}  // namespace

std::string fetch(const net::Address& address, const std::string& path) {
  namespace http = boost::beast::http;
  const auto failure = [&](std::string_view cause) {
    return std::runtime_error(fmt::format("cannot get http://{}{}: {}", address.text(), path, cause));
  };
  boost::asio::ip::tcp::iostream stream;
  stream.expires_after(time_limit);
  stream.connect(address.host, std::to_string(address.port));
  if (!stream) throw failure(stream.error().message() + "; is the proxy running, with this address as `http`?");
  stream << fmt::format("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", path, address.text()) << std::flush;
  std::string answer(max_answer_size, '\0');
  stream.read(answer.data(), max_answer_size);
  answer.resize(static_cast<std::size_t>(stream.gcount()));

  http::response_parser<http::string_body> parser;
  parser.eager(true);
  boost::system::error_code error;
  parser.put(boost::asio::buffer(answer), error);
  if (!error && !parser.is_done()) parser.put_eof(error);
  if (error) throw failure("there was no complete HTTP answer; is this the proxy's `http` address?");
  if (parser.get().result() != http::status::ok) throw failure(fmt::format("status {}", parser.get().result_int()));
  return parser.release().body();
}

}  // namespace tidemark::commands
