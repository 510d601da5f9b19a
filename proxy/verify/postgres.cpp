#include <pqxx/connection>
#include <pqxx/except>
#include <pqxx/nontransaction>
#include <pqxx/result>
#include <pqxx/version>
#include <unordered_map>

#include "proxy/verify/connection.hpp"

// libpqxx 7.10 deprecates exec_params and exec_prepared for calls that 6.4 does not have.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace tidemark::verify {
namespace {

class PostgresConnection : public Connection {
 public:
  explicit PostgresConnection(const std::string& conninfo) : connection_(conninfo) {
#if PQXX_VERSION_MAJOR < 7
    connection_.inhibit_reactivation(true);  // or a lost session, with its locks, is quietly replaced
#endif
  }

  std::vector<Row> rows(const std::string& sql) override {
    return run([&](pqxx::nontransaction& autocommit) { return autocommit.exec(sql); });
  }

  Row execute(const std::string& sql, const std::string& parameter, Reuse reuse) override {
    return first(run([&](pqxx::nontransaction& autocommit) {
      return reuse == Reuse::once ? autocommit.exec_params(sql, parameter)
                                  : autocommit.exec_prepared(prepared(sql), parameter);
    }));
  }

 private:
  const std::string& prepared(const std::string& sql) {
    if (const auto found = names_.find(sql); found != names_.end()) return found->second;
    std::string name = "statement" + std::to_string(names_.size());
    connection_.prepare(name, sql);
    return names_[sql] = std::move(name);
  }

  template <typename Send>
  std::vector<Row> run(const Send& send) {
    using Kind = DatabaseError::Kind;
    try {
      pqxx::nontransaction autocommit(connection_);
      const pqxx::result result = send(autocommit);
      std::vector<Row> all;
      for (const auto& fields : result) {
        Row& row = all.emplace_back();
        row.reserve(static_cast<std::size_t>(fields.size()));
        for (const auto& field : fields) row.emplace_back(field.c_str());
      }
      return all;
    } catch (const pqxx::undefined_table& error) {
      throw DatabaseError(Kind::no_table, error.what());
    } catch (const pqxx::broken_connection& error) {
      throw DatabaseError(Kind::disconnected, error.what());
    } catch (const pqxx::failure& error) {
      throw DatabaseError(connection_.is_open() ? Kind::refused : Kind::disconnected, error.what());
    }
  }

  pqxx::connection connection_;
  std::unordered_map<std::string, std::string> names_;
};

}  // namespace

std::unique_ptr<Connection> connect_postgres(const std::string& conninfo) {
  try {
    return std::make_unique<PostgresConnection>(conninfo);
  } catch (const pqxx::failure& error) {
    throw DatabaseError(DatabaseError::Kind::disconnected, error.what());
  }
}

}  // namespace tidemark::verify
