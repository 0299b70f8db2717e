#pragma once

#include <string_view>

namespace heddle {

// A task keeps its own exit status when its node's disk refuses its output. These words in its
// diagnostics are how the commands know, so they must stay the same between releases.
inline constexpr std::string_view kLostOutputWords = "bytes of its output were lost";

}  // namespace heddle
