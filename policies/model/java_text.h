#pragma once

#include <cstddef>
#include <string_view>

// YARN measures text in Java's characters: one for each code point, and two for one above U+FFFF.
// Here the text is UTF-8, and a byte that is not counts as one character. No cut splits a code
// point, so a result has at most three bytes for each character.
namespace heddle {

size_t java_length(std::string_view text);
std::string_view first_characters(std::string_view text, size_t most);
std::string_view last_characters(std::string_view text, size_t most);

}  // namespace heddle
