// The flow on MySQL Connector/C++. harness/flows.py describes the commands.
#include <cppconn/prepared_statement.h>
#include <mysql_driver.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>

namespace {

using Statement = std::unique_ptr<sql::PreparedStatement>;

// Prints the note, and returns its body.
std::string show(const Statement& select, int id) {
  select->setInt(1, id);
  const std::unique_ptr<sql::ResultSet> rows(select->executeQuery());
  rows->next();
  std::string body = rows->getString(1);
  std::cout << body << ' ' << rows->getInt(2) << ' ';
  return body;
}

void write(const Statement& statement, int id, const std::string& body) {
  statement->setString(1, body);
  statement->setInt(2, id);
  statement->executeUpdate();
}

}  // namespace

int main() {
  const std::unique_ptr<sql::Connection> connection(sql::mysql::get_mysql_driver_instance()->connect(
      std::string("tcp://127.0.0.1:") + std::getenv("DB_PORT"), std::getenv("DB_USER"), std::getenv("DB_PASSWORD")));
  connection->setSchema(std::getenv("DB_NAME"));
  const Statement select(connection->prepareStatement("SELECT body, @@port FROM notes WHERE id = ?"));
  const Statement insert(connection->prepareStatement("INSERT INTO notes (body, id) VALUES (?, ?)"));
  const Statement update(connection->prepareStatement("UPDATE notes SET body = ? WHERE id = ?"));
  int id = 0;
  for (std::string command, text; std::cin >> command >> id; std::cout << std::endl) {
    if (command == "read") {
      show(select, id);
    } else if (std::cin >> text; command == "create") {
      write(insert, id, text);
      std::cout << "done";
    } else {
      connection->setAutoCommit(false);
      write(update, id, show(select, id) + text);
      show(select, id);
      connection->commit();
      connection->setAutoCommit(true);
    }
  }
}
