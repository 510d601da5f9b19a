#pragma once

#include <optional>
#include <string_view>

#include "protocol/sql/cursor.hpp"

// The spellings of Tidemark's own settings inside statements.
namespace tidemark::sql {

// A control that shows the variable, if it is one of Tidemark's.
std::optional<Control> user_variable_control(std::string_view variable);

// Passes `('name'` of a set_config() or current_setting(). Nothing if the name is computed.
std::optional<std::string_view> take_setting_argument(Cursor& in);

// Passes the arguments after the name, as far as they are simple, and stops before the closing bracket.
Control take_other_arguments(Cursor& in, Control::Setting setting, std::string_view function, bool sets);

// Passes a string, number, parameter or NULL, and makes it the control's value. False if there is none.
bool take_value(Cursor& in, Control& control);

// If `in` is at a SELECT of nothing but controls, passes it and reports them.
bool take_control_select(Cursor& in);

}  // namespace tidemark::sql
