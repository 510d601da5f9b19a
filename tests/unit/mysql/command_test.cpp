#include "protocol/mysql/command.hpp"
#include "tests/unit/mysql/wire.hpp"

namespace tidemark::mysql {
namespace {

std::string rewritten(const Execute& execute, std::string_view remembered) {
  std::string out;
  CHECK(write_execute(out, execute, 0x0b0a, remembered) == 1);
  return out.substr(header_size);
}

std::string text_of(const Execute& execute, std::string_view remembered, std::uint16_t index) {
  const std::optional<ParameterText> parameter = parameter_text(execute, remembered, index);
  if (!parameter) return "unreadable";
  return parameter->null ? "NULL" : parameter->text;
}

}  // namespace

TEST_CASE("the proxy offers only what it handles and the Source has") {
  constexpr Capabilities mysql_84 = 0xdfffffff;
  constexpr Capabilities mariadb_1011 = 0x81fffffe;
  CHECK(offered_capabilities(mysql_84, true) == 0x09bfaf8f);
  CHECK(offered_capabilities(mariadb_1011, false) == 0x01bfa78e);
  CHECK(wire_format(modern | capability::ssl) == (capability::deprecate_eof | capability::query_attributes));
}

TEST_CASE("commands are written for the server's capabilities") {
  std::string out;
  CHECK(write_query(out, "a", classic) == 1);
  write_query(out, "b", modern);
  write_prepare(out, "c");
  write_command(out, Command::ping);
  write_close(out, 0x0201);
  write_with_statement_id(out, hex("1c 01000000 05000000"), 9);
  CHECK(out == hex("02000000 0361  04000000 03000162  02000000 1663  01000000 0e  05000000 1901020000"
                   "09000000 1c 09000000 05000000"));
  CHECK(statement_id_of(hex("19 01020000")) == 0x0201);
  check_truncations(hex("19 01020000"), 5, statement_id_of);
  CHECK(command_of("") == Command::sleep);
}

TEST_CASE("the SQL of a query comes after its attributes") {
  CHECK(query_text("\3DO 1", classic) == "DO 1");
  CHECK(query_text(hex("03 00 01") + "DO 1", modern) == "DO 1");
  const std::string strings = hex("03 02 01 00 01 fe00 0161 fe00 026363 0162 026464");  // from the mysql client
  const std::string mixed = hex("03 04 01 02 01 0800 0161 fe00 00 0c00 00 0100 00 0102030405060708 04e8070101 07");
  for (const std::string& attributes : {strings, mixed}) {
    CHECK(query_text(attributes + "DO 1", modern) == "DO 1");
    check_truncations(attributes, attributes.size(), [](std::string_view start) { return query_text(start, modern); });
  }
  CHECK_FALSE(query_text(hex("03 01 01 00 01 7700 00 00") + "DO 1", modern));  // an unknown type
  CHECK_FALSE(query_text(hex("03 01 01 00 00") + "DO 1", modern));             // no types
  CHECK_FALSE(query_text(hex("03 feffffffffffffffff 01 01") + "DO 1", modern));
}

TEST_CASE("an execution that omits its types gets the remembered ones") {
  for (const Capabilities client : {classic, modern}) {
    const std::string head = hex(client == modern ? "01 01000000 04 02" : "01 01000000 02");
    const std::string types = hex(client == modern ? "020000 060000 fd0000 018000" : "0200 0600 fd00 0180");
    const std::string values = hex("fbff 026869 ff");
    const auto payload = [&](std::string_view id, const std::string& bound) {
      return hex("17").append(hex(id)).append(head).append(bound).append(values);
    };
    const std::string first = payload("07000000", "\1" + types);
    const std::string again = payload("07000000", hex("00"));

    const Execute bound = parse_execute(first, 4, client).value();
    CHECK(bound.statement_id == 7);
    CHECK(bound.cursor);
    CHECK(bound.types == types);
    const Execute omitted = parse_execute(again, 4, client).value();
    CHECK(omitted.types.empty());
    CHECK(rewritten(bound, "stale") == payload("0a0b0000", "\1" + types));
    CHECK(rewritten(omitted, types) == payload("0a0b0000", "\1" + types));
    CHECK(rewritten(omitted, "") == payload("0a0b0000", hex("00")));

    CHECK(text_of(bound, "", 0) == "-5");
    CHECK(text_of(bound, "", 1) == "NULL");
    CHECK(text_of(omitted, types, 2) == "hi");
    CHECK(text_of(omitted, types, 3) == "255");
    CHECK(text_of(omitted, "", 2) == "unreadable");
    CHECK(text_of(bound, "", 4) == "unreadable");

    check_truncations(first, first.size(), [&](std::string_view start) {
      const std::optional<Execute> execute = parse_execute(start, 4, client);
      return execute && parameter_text(*execute, "", 3);
    });
  }
}

TEST_CASE("an execution's attributes are not among the types to remember") {
  const std::string payload = hex("17 07000000 08 01000000 02 00 01 050000 fe000161 0000000000000000 0162");
  const Execute execute = parse_execute(payload, 1, modern).value();
  CHECK_FALSE(execute.cursor);
  CHECK(execute.types == hex("050000"));
  CHECK(text_of(execute, "", 0) == "unreadable");  // a DOUBLE
  CHECK(parse_execute(payload, 0, modern).value().types.empty());
  CHECK_FALSE(parse_execute(payload, 3, modern));
  CHECK_FALSE(parse_execute(hex("17 07000000 08 01000000 02 00 00 01 01"), 1, modern));
  CHECK(parse_execute(hex("17 07000000 00 01000000"), 0, modern));
}

TEST_CASE("a prepared statement's id is replaced") {
  const std::string payload = hex("00 09000000 0200 0100 00 0300");
  PrepareOk prepared = parse_prepare_ok(payload).value();
  CHECK(prepared.columns == 2);
  CHECK(prepared.parameters == 1);
  prepared.statement_id = 4;
  std::string out;
  write_prepare_ok(out, 1, prepared);
  CHECK(out == packets(1, {hex("00 04000000 0200 0100 00 0300")}));
  check_truncations(payload, payload.size(), parse_prepare_ok);
}

}  // namespace tidemark::mysql
