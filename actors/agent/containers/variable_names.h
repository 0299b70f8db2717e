#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string_view>

// What a shell takes as the name of a variable.
namespace heddle {

inline bool is_name_character(char character) {
  return absl::ascii_isalnum(character) || character == '_';
}

inline bool is_variable_name(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, is_name_character);
}

}  // namespace heddle
