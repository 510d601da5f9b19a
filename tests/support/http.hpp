#pragma once

#include <string>
#include <string_view>

namespace tidemark::test {

struct HttpReply {
  int status = 0;  // 0 if nothing answered
  std::string body;
};

// All on 127.0.0.1.
int connect_to(int port);  // a blocking socket, or -1 if it is refused
HttpReply http_get(int port, std::string_view path);
bool is_listening(int port);

}  // namespace tidemark::test
