#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/fraction.h"

// The small grammars that settings are written in. Every parser ignores surrounding white space.
namespace heddle {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
// Trimmed, with empty items left out.
std::vector<std::string> split_list(std::string_view text, char separator = ',');

// Decimal, or hexadecimal after "0x".
std::optional<int64_t> parse_integer(std::string_view text);
// As Java writes a float: "0.25", "1e-3", "-1.0f". Rounded to nine decimal places.
std::optional<Fraction> parse_decimal(std::string_view text);

// A person's text as a message shows it: quoted, on one line, and cut short if it is long.
std::string in_quotes(std::string_view text);
// The candidate that `text` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest_spelling(std::string_view text,
                                            const std::vector<std::string_view>& candidates,
                                            size_t most_edits = 6);

inline bool has_any_of(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

}  // namespace heddle
