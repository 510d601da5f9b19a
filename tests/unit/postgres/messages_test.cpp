#include "protocol/postgres/messages.hpp"

#include <doctest/doctest.h>

#include <array>

#include "protocol/postgres/reply_reader.hpp"
#include "protocol/postgres/startup.hpp"
#include "tests/unit/postgres/wire.hpp"

using namespace tidemark;
using namespace tidemark::postgres;
using namespace wire;

namespace {

constexpr std::uint32_t minus_one = 0xFFFF'FFFF;

// Parses a body, after checking that the parser refuses it when cut short or lengthened.
template <typename Parser>
auto parse_strictly(Parser parser, const std::string& body) {
  for (std::size_t size = 0; size < body.size(); ++size) CHECK_FALSE(parser(body.substr(0, size)).has_value());
  CHECK_FALSE(parser(body + 'x').has_value());
  const auto parsed = parser(body);
  REQUIRE(parsed.has_value());
  return *parsed;
}

template <typename Write, typename... Arguments>
std::string written(Write write, const Arguments&... arguments) {
  std::string out = "earlier";
  write(out, arguments...);
  REQUIRE(out.starts_with("earlier"));
  return out.substr(7);
}

}  // namespace

TEST_CASE("a message is framed once all of it is there") {
  const std::string query = message('Q', text("select 1"));
  for (std::size_t size = 0; size < query.size(); ++size) {
    const Frame partial = frame(query.substr(0, size));
    CHECK(partial.status == Frame::Status::need_more);
    CHECK(partial.size == (size < header_size ? 0 : query.size()));
  }
  const std::string two = query + message('S');
  const Frame whole = frame(two);
  CHECK(whole.status == Frame::Status::whole);
  CHECK(whole.message.type == 'Q');
  CHECK(whole.message.body == text("select 1"));
  CHECK(whole.message.raw == query);
}

TEST_CASE("a bad length is seen in the header") {
  CHECK(frame('Q' + int32(3)).status == Frame::Status::malformed);
  CHECK(frame('Q' + int32(minus_one)).status == Frame::Status::malformed);
  CHECK(frame('Q' + int32(0x7FFF'FFFF)).status == Frame::Status::too_large);
  CHECK(frame('Q' + int32(100), 100).status == Frame::Status::too_large);
  CHECK(frame('Q' + int32(99), 100).status == Frame::Status::need_more);
}

TEST_CASE("a client's messages are parsed, and written back the same") {
  SUBCASE("Query") {
    const std::string body = text("select 1");
    CHECK(written(write_query, parse_strictly(parse_query, body)) == message('Q', body));
  }
  SUBCASE("Parse") {
    const std::string body = text("s1") + text("select $1") + int16(1) + int32(23);
    const Parse parse = parse_strictly(parse_parse, body);
    CHECK(parse.name == "s1");
    CHECK(parse.text == "select $1");
    CHECK(written(write_parse, parse) == message('P', body));
    CHECK(written(write_parse, Parse{"", "x"}) == message('P', text("") + text("x") + int16(0)));
  }
  SUBCASE("Bind") {
    const std::string body = text("p") + text("s") + int16(0) + int16(0) + int16(0);
    const Bind bind = parse_bind(body).value();
    CHECK(bind.portal == "p");
    CHECK(bind.statement == "s");
    CHECK(written(write_bind, bind) == message('B', body));
    CHECK(written(write_bind, Bind{"p", "s"}) == message('B', body));
    CHECK_FALSE(parse_bind(text("p") + "s").has_value());
  }
  SUBCASE("Describe and Close") {
    const std::string body = 'P' + text("p1");
    const Target target = parse_strictly(parse_target, body);
    CHECK(target.kind == Target::Kind::portal);
    CHECK(written(write_describe, target) == message('D', body));
    CHECK(written(write_close, target) == message('C', body));
    CHECK_FALSE(parse_target('X' + text("p1")).has_value());
  }
  SUBCASE("Execute") {
    const std::string body = text("p1") + int32(50);
    const Execute execute = parse_strictly(parse_execute, body);
    CHECK(execute.row_limit == 50);
    CHECK(written(write_execute, execute) == message('E', body));
  }
  SUBCASE("without a body") {
    CHECK(written(write_sync) == message('S'));
    CHECK(written(write_flush) == message('H'));
    CHECK(written(write_terminate) == message('X'));
  }
}

TEST_CASE("a Bind gives its parameters and formats") {
  const std::string values = int16(3) + int32(2) + "ab" + int32(minus_one) + int32(0);
  const std::string each = int16(3) + int16(1) + int16(0) + int16(0) + values + int16(2) + int16(0) + int16(1);
  const Bind bind{"", "", each};
  CHECK(bind_parameter(bind, 0).value().value.value() == "ab");
  CHECK(bind_parameter(bind, 0).value().binary);
  CHECK_FALSE(bind_parameter(bind, 1).value().value.has_value());
  CHECK(bind_parameter(bind, 2).value().value.value().empty());
  CHECK_FALSE(bind_parameter(bind, 2).value().binary);
  CHECK_FALSE(bind_parameter(bind, 3).has_value());
  CHECK(bind_result_format(bind, 0).value() == 0);
  CHECK(bind_result_format(bind, 1).value() == 1);
  CHECK_FALSE(bind_result_format(bind, 2).has_value());

  const std::string one_for_all = int16(1) + int16(1) + values + int16(1) + int16(1);
  CHECK(bind_parameter({"", "", one_for_all}, 2).value().binary);
  CHECK(bind_result_format({"", "", one_for_all}, 9).value() == 1);

  const std::string none = int16(0) + values + int16(0);
  CHECK_FALSE(bind_parameter({"", "", none}, 0).value().binary);
  CHECK(bind_result_format({"", "", none}, 0).value() == 0);
  for (std::size_t size = 0; size < none.size(); ++size) {
    const std::string cut = none.substr(0, size);
    CHECK(bind_parameter({"", "", cut}, 2).has_value() == (size >= none.size() - 2));
    CHECK_FALSE(bind_result_format({"", "", cut}, 0).has_value());
  }
}

TEST_CASE("a server's messages are parsed, and written back the same") {
  SUBCASE("ParameterStatus") {
    const std::string body = text("TimeZone") + text("UTC");
    const ParameterStatus status = parse_strictly(parse_parameter_status, body);
    CHECK(status.value == "UTC");
    CHECK(written(write_parameter_status, status) == message('S', body));
  }
  SUBCASE("CommandComplete") {
    const std::string body = text("SELECT 1");
    CHECK(written(write_command_complete, parse_strictly(parse_command_complete, body)) == message('C', body));
  }
  SUBCASE("ReadyForQuery") {
    CHECK(parse_strictly(parse_ready_for_query, "T") == TransactionStatus::open);
    CHECK_FALSE(parse_ready_for_query("X").has_value());
    CHECK(written(write_ready_for_query, TransactionStatus::failed) == message('Z', "E"));
  }
  SUBCASE("BackendKeyData") {
    const std::string body = int32(7) + int32(0xDEAD'BEEF);
    const BackendKey key = parse_strictly(parse_backend_key, body);
    CHECK(key.process == 7);
    CHECK(written(write_backend_key, key) == message('K', body));
    CHECK(written(write_cancel_request, key) == packet(int32(80877102) + body));
  }
  SUBCASE("DataRow") {
    const std::string body = int16(3) + int32(1) + "a" + int32(minus_one) + int32(0);
    CHECK(parse_strictly(parse_data_row, body) == Row{"a", std::nullopt, ""});
    const std::array<std::optional<std::string_view>, 3> values{"a", std::nullopt, ""};
    CHECK(written(write_data_row, values) == message('D', body));
  }
  SUBCASE("descriptions") {
    const std::string column = text("n") + int32(0) + int16(0) + int32(25) + int16(0xFFFF) + int32(minus_one);
    CHECK(written(write_row_description, std::array<std::string_view, 1>{"n"}, std::uint16_t{1}) ==
          message('T', int16(1) + column + int16(1)));
    CHECK(written(write_parameter_description, std::array{25U, 23U}) == message('t', int16(2) + int32(25) + int32(23)));
  }
}

TEST_CASE("an error gives its untranslated severity") {
  const std::string body =
      text("SSCHWERWIEGEND") + text("VFATAL") + text("C57P01") + text("Mbye") + text("Hhint") + '\0';
  const ErrorResponse response = parse_strictly(parse_error_response, body);
  CHECK(response.severity == "FATAL");
  CHECK(response.ends_connection());
  CHECK(response.error.sqlstate == "57P01");
  CHECK(response.error.message == "bye");

  const std::string from_pooler = text("SERROR") + '\0';
  CHECK(parse_strictly(parse_error_response, from_pooler).severity == "ERROR");
}

TEST_CASE("a NUL in an error's text cannot add a field") {
  const SqlError error{"TM001", 0, text("a") + "C00000"};
  const std::string body = text("SERROR") + text("VERROR") + text("CTM001") + text("Ma?C00000") + '\0';
  CHECK(written(write_error_response, "ERROR", error) == message('E', body));
  CHECK(written(write_notice_response, "ERROR", error) == message('N', body));
}

TEST_CASE("a reply is framed the same in chunks of any size") {
  const std::string rows = message('D', int16(1) + int32(5) + message('Z')) + message('D') + message('d', "copy");
  const std::string reply = message('T', "shape") + rows + message('N', "note") + rows + message('Z', "I");
  for (std::size_t chunk = 1; chunk <= reply.size(); ++chunk) {
    ReplyReader reader;
    std::string input;
    std::string seen;
    for (std::size_t sent = 0; sent < reply.size(); sent += chunk) {
      input += reply.substr(sent, chunk);
      for (auto piece = reader.next(input); !piece.bytes.empty(); piece = reader.next(input)) {
        const bool is_rows = piece.kind == ReplyReader::Piece::Kind::rows;
        seen += is_rows ? std::string(piece.bytes) : '<' + (piece.message.type + std::string(piece.message.body)) + '>';
        input.erase(0, piece.bytes.size());
      }
      CHECK(reader.next(input).kind == ReplyReader::Piece::Kind::need_more);
    }
    CHECK(seen == std::string("<Tshape>").append(rows).append("<Nnote>").append(rows).append("<ZI>"));
    CHECK(reader.at_boundary());
  }
  CHECK(ReplyReader().next(rows + message('C')).bytes.size() == rows.size());
}

TEST_CASE("a row of a gigabyte passes through in pieces") {
  const std::string megabyte(1 << 20, 'Z');
  ReplyReader reader;
  CHECK(reader.next('D' + int32((1 << 30) + 4)).bytes.size() == header_size);
  for (int count = 0; count < 1024; ++count) {
    REQUIRE_FALSE(reader.at_boundary());
    REQUIRE(reader.next(megabyte).bytes.size() == megabyte.size());
  }
  CHECK(reader.at_boundary());
}

TEST_CASE("a reply with a bad length is malformed") {
  for (const std::string& header : {'D' + int32(3), 'D' + int32(minus_one), 'C' + int32(0), 'E' + int32(1 << 30)}) {
    ReplyReader reader;
    CHECK(reader.next(message('D') + header).bytes.size() == header_size);
    CHECK(reader.next(header).kind == ReplyReader::Piece::Kind::malformed);
  }
}

TEST_CASE("the settings in an options parameter") {
  CHECK(settings_in_options(" ").empty());
  CHECK(settings_in_options("-c a=b  -cC=d=e\t--Search-Path=X-y") ==
        Parameters{{"a", "b"}, {"c", "d=e"}, {"search_path", "X-y"}});
  CHECK(settings_in_options(R"(-c a=b\ -c\ x=\\ -c r\ole=\)") == Parameters{{"a", "b -c x=\\"}, {"role", ""}});
  CHECK(settings_in_options("-e -c") == Parameters{{"-e", ""}, {"-c", ""}});
}
