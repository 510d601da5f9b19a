#pragma once

#include <optional>
#include <span>
#include <string>

#include "proxy/postgres/batch.hpp"

namespace tidemark::postgres {

// Writes what a server would for a batch that Tidemark answers itself, up to ReadyForQuery. `values` are the row of a
// statement that returns one.
void write_local_reply(std::string& out, const Batch& batch, std::string_view input,
                       std::span<const std::optional<std::string>> values, bool transaction_had_failed);

}  // namespace tidemark::postgres
