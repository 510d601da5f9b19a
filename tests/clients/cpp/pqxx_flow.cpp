// The flow on libpqxx. harness/flows.py describes the commands.
#include <cstdlib>
#include <iostream>
#include <pqxx/pqxx>
#include <string>

namespace {

struct Note {
  std::string body;
  std::string port;
};

std::ostream& operator<<(std::ostream& out, const Note& note) { return out << note.body << ' ' << note.port; }

Note read(pqxx::transaction_base& transaction, int id) {
  const pqxx::row row = transaction.exec_prepared1("read", id);
  return {row[0].c_str(), row[1].c_str()};
}

}  // namespace

int main() {
  pqxx::connection connection(std::getenv("DB_URL"));
  connection.prepare("read", "SELECT body, inet_server_port() FROM notes WHERE id = $1");
  int id = 0;
  for (std::string command, text; std::cin >> command >> id; std::cout << std::endl) {
    if (command == "report") {
      pqxx::transaction<pqxx::isolation_level::repeatable_read, pqxx::read_only> snapshot(connection);
      std::cout << read(snapshot, id);
      continue;
    }
    pqxx::work transaction(connection);
    if (command == "read") {
      std::cout << read(transaction, id);
    } else if (std::cin >> text; command == "create") {
      transaction.exec_params("INSERT INTO notes VALUES ($1, $2)", id, text);
      std::cout << "done";
    } else {
      const Note before = read(transaction, id);
      transaction.exec_params("UPDATE notes SET body = $1 WHERE id = $2", before.body + text, id);
      std::cout << before << ' ' << read(transaction, id);
    }
    transaction.commit();
  }
}
