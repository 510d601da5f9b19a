#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/net/address.hpp"
#include "proxy/net/loop.hpp"

namespace tidemark::net {

class TlsContext;

// An accepted socket on its way to the loop that will serve it. Closes the socket unless a Stream takes it.
class Accepted {
 public:
  Accepted(int descriptor, int family);
  Accepted(Accepted&& other) noexcept;
  ~Accepted();

 private:
  friend class Stream;
  int descriptor_;
  int family_;
};

// A TCP or Unix connection, with or without TLS. It reads whenever it is not paused.
class Stream {
 public:
  // Called only from the loop, never from inside a method of Stream. A handler may close or destroy the Stream.
  class Handler {
   public:
    virtual void on_connected() {}
    virtual void on_input() = 0;                       // input() has grown
    virtual void on_drained() {}                       // a flush() that left a backlog has now been sent
    virtual void on_closed(std::string_view why) = 0;  // by the peer or an error; once, and not after close()

   protected:
    ~Handler() = default;
  };

  Stream(Loop& loop, Handler& handler);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();  // without close(), drops what has not been sent

  // Either may follow the end of an earlier connection.
  void adopt(Accepted socket);
  void connect(const Address& address);  // looks the name up, and tries each of its addresses

  // What has arrived and has not been consumed. It stays in place until the next on_input() or consume().
  std::string_view input() const;
  void consume(std::size_t size);
  void pause();  // no on_input() until resume(); a closing peer may go unnoticed meanwhile
  void resume();

  // Append here, then flush(). Bytes not yet flushed may be taken back.
  std::string& output();
  void flush();       // sends now what the socket takes, and the rest when it can
  void flush_soon();  // once, after the events that are ready now, so that several writers share a system call
  std::size_t backlog() const;  // flushed, and not yet taken by the socket

  // Flushes in the clear, then speaks TLS. What is left in input() counts as TLS bytes, so nothing sent in the clear
  // can pass for encrypted. Output waits for the handshake and its certificate checks. `host` is for a connecting
  // context.
  void start_tls(const TlsContext& context, const std::string& host = {});

  bool is_unix() const;
  std::string peer() const;

  // Flushes, and closes once that is sent or a few seconds have passed, even if the Stream is destroyed meanwhile.
  void close();

 private:
  class Impl;
  Impl& fresh();

  std::shared_ptr<Impl> impl_;
};

}  // namespace tidemark::net
