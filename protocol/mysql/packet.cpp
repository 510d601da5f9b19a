#include "protocol/mysql/packet.hpp"

#include <algorithm>

namespace tidemark::mysql {
namespace {

constexpr std::uint8_t max_one_byte_lenenc = 0xfa;
constexpr std::uint8_t two_bytes_follow = 0xfc;
constexpr std::uint8_t three_bytes_follow = 0xfd;
constexpr std::uint8_t eight_bytes_follow = 0xfe;

void join_payloads(std::string_view packets, std::string& joined) {
  joined.clear();
  joined.reserve(packets.size());
  for (Reader reader(packets); !reader.empty();) joined.append(reader.bytes(read_header(reader).length));
}

}  // namespace

Frame frame(std::string_view bytes, std::size_t limit, std::string& scratch) {
  Reader reader(bytes);
  Frame found;
  std::size_t length = 0;
  Header header;
  do {
    header = read_header(reader);
    found.size += header_size;
    if (!reader.ok()) return found;
    found.sequence = header.sequence;
    found.size += header.length;
    length += header.length;
    if (length > limit) {
      found.state = Frame::State::too_large;
      return found;
    }
    reader.bytes(header.length);
    if (!reader.ok()) return found;
  } while (header.length == max_payload);

  found.state = Frame::State::complete;
  if (length < max_payload) {
    found.payload = bytes.substr(header_size, length);
  } else {
    join_payloads(bytes.substr(0, found.size), scratch);
    found.payload = scratch;
  }
  return found;
}

std::uint8_t write_packets(std::string& out, std::uint8_t sequence, std::initializer_list<std::string_view> parts) {
  std::size_t unwritten = 0;
  for (const std::string_view part : parts) unwritten += part.size();

  Writer writer(out);
  std::size_t length = 0;
  std::size_t room = 0;
  const auto start_packet = [&] {
    length = room = std::min(unwritten, max_payload);
    unwritten -= length;
    writer.little<3>(length).byte(sequence++);
  };
  start_packet();
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const std::string_view fitting = part.substr(0, room);
      writer.bytes(fitting);
      part.remove_prefix(fitting.size());
      room -= fitting.size();
      if (room == 0 && length == max_payload) start_packet();
    }
  }
  return sequence;
}

std::uint8_t PacketWriter::finish() {
  const std::size_t length = buffer_.size() - start_ - header_size;
  if (length >= max_payload) {
    const std::string payload = buffer_.substr(start_ + header_size);
    buffer_.resize(start_);
    return write_packets(buffer_, sequence_, payload);
  }
  std::string header;  // short enough not to allocate
  Writer(header).little<3>(length).byte(sequence_);
  header.copy(&buffer_[start_], header_size);
  return after(sequence_);
}

std::uint64_t read_lenenc(Reader& reader) {
  const std::uint8_t first = reader.byte();
  if (first <= max_one_byte_lenenc) return first;
  if (first == two_bytes_follow) return reader.little<std::uint64_t, 2>();
  if (first == three_bytes_follow) return reader.little<std::uint64_t, 3>();
  if (first == eight_bytes_follow) return reader.little<std::uint64_t>();
  reader.fail();
  return 0;
}

void write_lenenc(Writer& writer, std::uint64_t value) {
  if (value <= max_one_byte_lenenc) {
    writer.little<1>(value);
  } else if (value <= 0xffff) {
    writer.byte(two_bytes_follow).little<2>(value);
  } else if (value <= 0xffffff) {
    writer.byte(three_bytes_follow).little<3>(value);
  } else {
    writer.byte(eight_bytes_follow).little<8>(value);
  }
}

void write_lenenc_string(Writer& writer, std::string_view text) {
  write_lenenc(writer, text.size());
  writer.bytes(text);
}

std::size_t FileFramer::take(std::string_view bytes) {
  Reader reader(bytes);
  while (!done_) {
    remaining_ -= reader.bytes(std::min(remaining_, reader.rest().size())).size();
    if (reader.rest().size() < header_size) break;
    const Header header = read_header(reader);
    // An empty packet after a full one only ends that payload.
    done_ = header.length == 0 && !continued_;
    continued_ = header.length == max_payload;
    remaining_ = header.length;
    next_sequence_ = after(header.sequence);
  }
  return bytes.size() - reader.rest().size();
}

}  // namespace tidemark::mysql
