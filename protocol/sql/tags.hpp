#pragma once

#include <optional>
#include <string_view>

#include "protocol/sql/statement.hpp"

namespace tidemark::sql {

// For what follows "tidemark." or "tidemark_".
Control::Setting setting_called(std::string_view name);

// Which of Tidemark's settings a name means, if it is "tidemark", the separator and more.
std::optional<Control::Setting> own_setting(std::string_view name, char separator);

// One tidemark_name='value' in a sqlcommenter comment.
struct Tag {
  Control::Setting setting;
  std::string_view text;
  std::string_view literal;  // with its quotes
};

// Finds the next tag in the text of a comment, and moves `comment` past it.
std::optional<Tag> take_tag(std::string_view& comment);

}  // namespace tidemark::sql
