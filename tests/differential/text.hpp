#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tidemark::differential {

using Lines = std::vector<std::string>;

// Without empty parts.
Lines split(std::string_view text, std::string_view separator);
std::string join(const Lines& lines, std::string_view separator);

// Removes the first word of `text`, and the spaces after it.
std::string take_word(std::string_view& text);

// Bytes for a transcript: escaped, and a long value as its start, its size and a hash.
std::string printable(std::string_view bytes);

}  // namespace tidemark::differential
