#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "protocol/bytes.hpp"

namespace tidemark::mysql {

inline constexpr std::size_t header_size = 4;
inline constexpr std::size_t max_payload = 0xffffff;  // a packet of this size is continued by the next

struct Header {
  std::size_t length = 0;
  std::uint8_t sequence = 0;
};

inline Header read_header(Reader& reader) { return {reader.little<std::size_t, 3>(), reader.byte()}; }

constexpr std::uint8_t after(std::uint8_t sequence) { return static_cast<std::uint8_t>(sequence + 1); }

// One whole message, such as a client's command.
struct Frame {
  enum class State : std::uint8_t { need_more, complete, too_large };
  State state = State::need_more;
  std::uint8_t sequence = 0;  // of its last packet; a reply starts at after(sequence)
  std::size_t size = 0;       // complete: the bytes that it takes, with headers; need_more: at least so many are needed
  std::string_view payload;   // into the bytes, or into `scratch` if it came in several packets
};

// Frames the message at the start of `bytes`. A payload over `limit` is refused as soon as a header shows it.
Frame frame(std::string_view bytes, std::size_t limit, std::string& scratch);

// These append a payload of any size as packets, and return the next sequence number.
std::uint8_t write_packets(std::string& out, std::uint8_t sequence, std::initializer_list<std::string_view> parts);
inline std::uint8_t write_packets(std::string& out, std::uint8_t sequence, std::string_view payload) {
  return write_packets(out, sequence, {payload});
}

// Builds a payload in place at the end of `out`, and frames it in finish().
class PacketWriter : public Writer {
 public:
  PacketWriter(std::string& out, std::uint8_t sequence)
      : Writer(out), buffer_(out), start_(out.size()), sequence_(sequence) {
    little<header_size>(0);
  }

  // Returns the next sequence number.
  std::uint8_t finish();

 private:
  std::string& buffer_;
  std::size_t start_;
  std::uint8_t sequence_;
};

// Length-encoded integers and strings. The NULL marker fails the reader.
std::uint64_t read_lenenc(Reader& reader);
inline std::string_view read_lenenc_string(Reader& reader) { return reader.bytes(read_lenenc(reader)); }
void write_lenenc(Writer& writer, std::uint64_t value);
void write_lenenc_string(Writer& writer, std::string_view text);

// Finds the end of the file that a client sends for LOAD DATA LOCAL, in constant memory.
class FileFramer {
 public:
  // How many of `bytes` belong to the file's packets. It takes no part of a header, and nothing after the end.
  std::size_t take(std::string_view bytes);

  bool done() const { return done_; }
  std::uint8_t next_sequence() const { return next_sequence_; }

 private:
  std::size_t remaining_ = 0;
  std::uint8_t next_sequence_ = 0;
  bool continued_ = false;
  bool done_ = false;
};

}  // namespace tidemark::mysql
