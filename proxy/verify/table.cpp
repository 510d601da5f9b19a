#include "proxy/verify/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <random>

namespace tidemark::verify {
namespace {

constexpr int shared_counters = 8;  // their ids are negative; one alone would make every write queue for its lock
constexpr int rows_per_insert = 1000;

DatabaseError bad_answer(const std::string& message) { return {DatabaseError::Kind::refused, message}; }

std::int64_t number(const std::string& text) {
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    throw bad_answer("a read returned a counter that is not a number");
  }
  return value;
}

bool needs_no_escaping(unsigned char character) {
  return std::isalnum(character) != 0 || std::string_view("-_.~").contains(static_cast<char>(character));
}

}  // namespace

Table::Table(Protocol protocol, const Options& options)
    : postgres_(protocol == Protocol::postgres),
      options_(options),
      host_(postgres_ ? "inet_server_addr()" : "@@hostname"),
      port_(postgres_ ? "inet_server_port()" : "@@port") {
  std::random_device random;  // not the seed: two runs may share a database
  name_ = fmt::format("tidemark_verify_{:08x}{:08x}", random(), random());
  read_ = fmt::format(
      "SELECT counter, (SELECT sum(counter) FROM {0} WHERE id < 0), {1}, {2}, writer_host, writer_port "
      "FROM {0} WHERE id = {{0}}",
      name_, host_, port_);
  for (int shared = -shared_counters; shared < 0; ++shared) {
    writes_.push_back(
        fmt::format("UPDATE {} SET counter = counter + 1, writer_host = {}, writer_port = {} WHERE id IN ({}, {{0}})",
                    name_, host_, port_, shared));
  }
}

void Table::create(Connection& connection) const {
  connection.query(fmt::format(
      "CREATE TABLE {} (id integer PRIMARY KEY, counter bigint NOT NULL, writer_host {}, writer_port integer)", name_,
      postgres_ ? "inet" : "varchar(255)"));
  const int end = static_cast<int>(options_.users);
  for (int first = -shared_counters; first < end; first += rows_per_insert) {
    std::vector<std::string> rows;
    for (int id = first; id < std::min(end, first + rows_per_insert); ++id) {
      rows.push_back(fmt::format("({}, 0, {}, {})", id, host_, port_));
    }
    connection.query(fmt::format("INSERT INTO {} VALUES {}", name_, fmt::join(rows, ", ")));
  }
}

void Table::drop(Connection& connection) const { connection.query("DROP TABLE IF EXISTS " + name_); }

std::string Table::begin(Connection& connection, const std::string& identity) const {
  if (options_.session != Session::name && options_.session != Session::token) return "";
  const char* const setting = options_.session == Session::name ? "session" : "token";
  if (!options_.by_set) return identity.empty() ? "" : fmt::format(" /*tidemark_{}='{}'*/", setting, identity);

  if (options_.prepared) {
    connection.execute(postgres_ ? fmt::format("SELECT set_config('tidemark.{}', $1, false)", setting)
                                 : fmt::format("SET @tidemark_{} = ?", setting),
                       identity, Connection::Reuse::keep);
  } else {
    connection.query(fmt::format("SET {}{} = '{}'", postgres_ ? "tidemark." : "@tidemark_", setting, identity));
  }
  return "";
}

std::optional<Sight> Table::read(Connection& connection, unsigned user, const std::string& comment) const {
  constexpr std::size_t columns = 6;
  Row row;
  try {
    row = run(connection, read_, user, comment);
  } catch (const DatabaseError& error) {
    if (error.kind != DatabaseError::Kind::no_table) throw;
  }
  if (row.empty()) return std::nullopt;
  if (row.size() != columns) throw bad_answer("a read returned the wrong number of columns");
  return Sight{number(row[0]), number(row[1]), row[2] + ':' + row[3], row[4] + ':' + row[5]};
}

void Table::write(Connection& connection, unsigned user, const std::string& comment) const {
  run(connection, writes_[user % writes_.size()], user, comment);
}

std::string Table::take_token(Connection& connection, const std::string& comment) const {
  const Row row = connection.query((postgres_ ? "SHOW tidemark.token" : "SELECT @tidemark_token") + comment);
  if (row.empty() || row[0].empty()) throw bad_answer("the endpoint gave no token");
  if (!std::all_of(row[0].begin(), row[0].end(), needs_no_escaping)) {
    throw bad_answer("the endpoint gave a token that is not safe in a comment");
  }
  return row[0];
}

Row Table::run(Connection& connection, const std::string& sql, unsigned user, const std::string& comment) const {
  if (!options_.prepared) return connection.query(fmt::format(fmt::runtime(sql), user) + comment);
  // A comment makes the text differ with every user or request, so there is nothing to keep.
  return connection.execute(fmt::format(fmt::runtime(sql), postgres_ ? "$1" : "?") + comment, std::to_string(user),
                            comment.empty() ? Connection::Reuse::keep : Connection::Reuse::once);
}

}  // namespace tidemark::verify
