#include "tests/differential/data.hpp"

#include <fmt/core.h>

#include "tests/differential/text.hpp"

namespace tidemark::differential {
namespace {

using namespace test;

std::vector<Connection> connect_and_create_schema() {
  std::vector<Connection> connections;
  for (const Server server : {Server::source, Server::replica1, Server::replica2}) {
    connections.push_back(cluster().admin(server));
  }
  Connection creator = cluster().admin();
  for (const std::string& part : split(read_file(sequences_path(protocol_folder() + "/schema.sql")), "\n\n")) {
    creator.run(part);
  }
  Login other = cluster().login();
  other.database = "other";
  Connection(other).run("CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'other')");
  cluster().wait_caught_up();
  return connections;
}

}  // namespace

Connection& admin(Server server) {
  static std::vector<Connection> connections = connect_and_create_schema();
  return connections.at(static_cast<std::size_t>(server));
}

void reset_rows() {
  admin().run(R"(
    BEGIN;
    DELETE FROM items;
    DELETE FROM notes;
    INSERT INTO items VALUES (1, 'anvil', 10, 0.1, '2024-01-31 23:30:00'), (2, 'Brûlée', 20, 1e-7, '2024-07-01 00:00:01'),
      (3, 'cog', 0, 2.5, NULL), (4, 'drill', NULL, 1234567.125, '2001-02-03 04:05:06'), (5, '', 50, NULL, NULL);
    COMMIT)");
}

void spoil_rows() {
  reset_rows();
  admin().run("UPDATE items SET name = 'stale', qty = -1, price = -1, made = '1999-09-09 09:09:09'");
}

std::string password_of(const std::string& user) {
  return user == cluster().setting("DB_USER") ? cluster().setting("DB_PASSWORD") : user + "-password";
}

std::string users_yaml() {
  const std::string path = cluster().folder() + "/reader-password";
  write_file(path, password_of("reader") + "\n");
  return fmt::format("[{{name: reader, password_file: {}}}, {{name: migrator, password: {}, read: source}}]", path,
                     password_of("migrator"));
}

std::string sequences_path(const std::string& name) { return source_path("tests/differential/sequences/" + name); }

std::string protocol_folder() { return by_dialect("postgres", "mysql"); }

}  // namespace tidemark::differential
