#pragma once

#include <string>
#include <string_view>

namespace tidemark::test {

struct HttpReply {
  int status = 0;  // 0 if nothing answered
  std::string body;
};

// Both on 127.0.0.1.
HttpReply http_get(int port, std::string_view path);
bool is_listening(int port);

}  // namespace tidemark::test
