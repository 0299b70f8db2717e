#pragma once

#include <cstddef>
#include <string_view>

// YARN's limits on text count Java's characters: one for each code point, and two for one above
// U+FFFF. These functions count UTF-8 text in that way, with an invalid byte as one character. No
// cut splits a code point, and a result has at most three bytes for each character.
namespace heddle {

size_t java_length(std::string_view text);
std::string_view first_characters(std::string_view text, size_t most);
std::string_view last_characters(std::string_view text, size_t most);

}  // namespace heddle
