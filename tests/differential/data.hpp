#pragma once

#include <string>

#include "tests/support/cluster.hpp"

// The schema, rows and users that every sequence starts from.
namespace tidemark::differential {

// A superuser's connection, kept for the whole run. The first call creates the schema.
test::Connection& admin(test::Server server = test::Server::source);

void reset_rows();
// Gives every row a value that no sequence expects, so that a read from a Replica which stops here shows.
void spoil_rows();

std::string password_of(const std::string& user);
// The proxy's `users`: reader, whose password is in a file, and migrator, who has `read: source`.
std::string users_yaml();

// The path of a file in the `sequences` folder, and that folder's part for the protocol under test.
std::string sequences_path(const std::string& name);
std::string protocol_folder();

}  // namespace tidemark::differential
