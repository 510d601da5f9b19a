#pragma once

#include "proxy/postgres/batch.hpp"
#include "proxy/postgres/relay.hpp"

namespace tidemark::postgres {

// Writes a batch to a server, with the prepared statements that it needs put in place first.
struct Delivery {
  const Batch& batch;
  std::string_view input;
  Statements& statements;
  Relay& relay;
  Worker& worker;
  const sql::Syntax& syntax;
  bool continues;  // earlier messages on the Source still wait for their Sync
  bool unnamed_in_place = continues;

  void to_source(bool in_transaction);
  void to_replica();

 private:
  void catch_source_up(bool in_transaction);
  void forward(const Item& item);
  void prepare_on_source(const PreparedPointer& statement);
  void prepare_unnamed(const PreparedPointer& statement);
  bool forward_as_shared(const Item& item);
  std::string_view prepare_shared(const PreparedPointer& statement, bool for_client);
  void parse(const PreparedPointer& statement, std::string_view name, std::string_view text, Sent::Use use);
  void describe(const PreparedPointer& statement, std::string_view name, Sent::Use use, std::uint64_t serial = 0);
  void close(std::string_view name, Sent::Use use);
};

}  // namespace tidemark::postgres
