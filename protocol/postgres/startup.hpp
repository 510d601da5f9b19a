#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidemark::postgres {

// What a connection's first packets carry in place of a type.
inline constexpr std::uint32_t protocol_3_0 = 3U << 16;
inline constexpr std::uint32_t cancel_request_code = 1234U << 16 | 5678;
inline constexpr std::uint32_t ssl_request_code = 1234U << 16 | 5679;
inline constexpr std::uint32_t gss_request_code = 1234U << 16 | 5680;

// The server's own bounds.
inline constexpr std::size_t max_startup_size = 10'000;
inline constexpr std::size_t max_login_message_size = 65'535;

// The first field of an Authentication message.
enum class Authentication : std::uint32_t {  // NOLINT(performance-enum-size): as on the wire
  ok = 0,
  cleartext = 3,
  md5 = 5,
  sasl = 10,
  sasl_continue = 11,
  sasl_final = 12,
};

// Why a login fails.
namespace login_error {
inline constexpr std::string_view cannot_connect = "08001";
inline constexpr std::string_view protocol_violation = "08P01";
inline constexpr std::string_view not_supported = "0A000";
inline constexpr std::string_view login_refused = "28000";
inline constexpr std::string_view wrong_password = "28P01";
}  // namespace login_error

// Names and values, in the order in which they were sent.
using Parameters = std::vector<std::pair<std::string, std::string>>;

// The settings that an `options` start-up parameter makes with `-c a=b`, `-ca=b` or `--a=b`. Names come in lower case,
// with '_' for '-'. Any other switch or word comes as it is, with an empty value.
Parameters settings_in_options(std::string_view options);

}  // namespace tidemark::postgres
