#include "proxy/postgres/local_reply.hpp"

#include <algorithm>

#include "protocol/bytes.hpp"
#include "protocol/sql/ascii.hpp"
#include "protocol/sql/classifier.hpp"

namespace tidemark::postgres {
namespace {

using sql::Kind;

std::vector<std::string> columns_of(const Facts& facts) {
  std::vector<std::string> columns;
  for (const Control& control : facts.controls) {
    if (control.action != sql::Control::Action::show && !control.returns_value) continue;
    sql::append_identifier(columns.emplace_back(), control.column, sql::Dialect::postgres);
  }
  return columns;
}

void describe_rows(std::string& out, const Facts& facts, std::uint16_t format) {
  const std::vector<std::string> columns = columns_of(facts);
  if (columns.empty()) return write_empty(out, backend::no_data);
  write_row_description(out, std::vector<std::string_view>(columns.begin(), columns.end()), format);
}

void describe_parameters(std::string& out, const Prepared& statement) {
  Reader given(statement.types);
  std::vector<std::uint32_t> types(given.big<std::uint16_t>());
  for (std::uint32_t& type : types) type = given.big<std::uint32_t>();
  for (const Control& control : statement.facts.controls)
    types.resize(std::max<std::size_t>(types.size(), control.parameter));
  std::ranges::replace(types, std::uint32_t{0}, text_type_oid);
  write_parameter_description(out, types);
}

std::string_view tag_of(const Facts& facts, std::string_view text, bool transaction_had_failed) {
  switch (facts.kind) {
    case Kind::begin:
      return facts.modes.spelled_start ? "START TRANSACTION" : "BEGIN";
    case Kind::commit:
      return transaction_had_failed ? "ROLLBACK" : "COMMIT";
    case Kind::rollback:
      return "ROLLBACK";
    case Kind::deallocate:
      return facts.prepared_name.empty() ? "DEALLOCATE ALL" : "DEALLOCATE";
    case Kind::control: {
      const std::string words = sql::lower_case(text);
      if (columns_of(facts).empty()) return words.find("reset") < words.find("tidemark.") ? "RESET" : "SET";
      return words.find("show") < words.find("tidemark.") ? "SHOW" : "SELECT 1";
    }
    default:
      return "SET";
  }
}

}  // namespace

void write_local_reply(std::string& out, const Batch& batch, std::string_view input,
                       std::span<const std::optional<std::string>> values, bool transaction_had_failed) {
  const auto execute = [&](std::string_view text) {
    if (batch.facts().kind == Kind::empty) return write_empty(out, backend::empty_query_response);
    if (!values.empty())
      write_data_row(out, std::vector<std::optional<std::string_view>>(values.begin(), values.end()));
    write_command_complete(out, tag_of(batch.facts(), text, transaction_had_failed));
    if (batch.facts().modes.set_separately) write_command_complete(out, "SET");
  };
  std::uint16_t format = 0;
  for (const Item& item : batch.items()) {
    if (item.type == frontend::query) {
      if (!values.empty()) describe_rows(out, batch.facts(), 0);
      execute(item.body(input));
    } else if (item.type == frontend::execute) {
      execute(item.statement->text);
    } else if (item.type == frontend::parse) {
      write_empty(out, backend::parse_complete);
    } else if (item.type == frontend::close) {
      write_empty(out, backend::close_complete);
    } else if (item.type == frontend::bind) {
      format = bind_result_format(*parse_bind(item.body(input)), 0).value_or(0);
      write_empty(out, backend::bind_complete);
    } else if (item.type == frontend::describe) {
      const bool of_statement = parse_target(item.body(input))->kind == Target::Kind::statement;
      if (of_statement) describe_parameters(out, *item.statement);
      describe_rows(out, item.statement->facts, of_statement ? 0 : format);
    }
  }
}

}  // namespace tidemark::postgres
