#pragma once

#include <cstdint>
#include <string>

#include "tests/support/connection.hpp"

// Tidemark's own settings, in the dialect under test. `setting` is session, token or read.
namespace tidemark::test {

enum class Way : std::uint8_t { comment, set, bound };

// Runs the test case once in each way.
Way each_way();

Result set(Connection& client, const std::string& setting, const std::string& value);
std::string tagged(const std::string& sql, const std::string& setting, const std::string& value);
// Runs `sql` under the setting. If the setting is refused, that is the result.
Result run_with(Connection& client, Way way, const std::string& setting, const std::string& value,
                const std::string& sql);
std::string take_token(Connection& client);

}  // namespace tidemark::test
