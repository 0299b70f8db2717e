#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

// The key or element that `typed` was most likely meant to be: one that differs by a few letters,
// or by a word that is left out, added, shortened or moved. A "*" that is a whole part of a
// candidate takes the text at that place in `typed`.
std::optional<std::string> nearest_name(std::string_view typed,
                                        const std::vector<std::string_view>& candidates,
                                        size_t most_edits = 3);

}  // namespace heddle
