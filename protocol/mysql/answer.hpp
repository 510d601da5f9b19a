#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protocol/mysql/constants.hpp"

// Whole replies that the proxy makes up itself. Each returns the next sequence number.
namespace tidemark::mysql {

struct Recipient {
  Capabilities capabilities = 0;
  Status status = 0;
  std::uint8_t sequence = 1;
};

// A string column and its value.
struct Cell {
  std::string_view column;
  std::optional<std::string_view> value = {};
};

// A result set of one row and at least one column, for COM_QUERY and for COM_STMT_EXECUTE. Like a server for some
// statements, it opens no cursor even if asked to.
std::uint8_t write_text_result(std::string& out, const Recipient& to, std::span<const Cell> row);
std::uint8_t write_binary_result(std::string& out, const Recipient& to, std::span<const Cell> row);

// The reply to COM_STMT_PREPARE. The values of `columns` play no part.
std::uint8_t write_prepared(std::string& out, const Recipient& to, std::uint32_t statement_id, std::uint16_t parameters,
                            std::span<const Cell> columns);

}  // namespace tidemark::mysql
