#pragma once

#include <string_view>

namespace heddle {

// The release of Hadoop that Heddle stands in for. Clients choose what to ask by it, and
// NodeManagers compare their own with it.
inline constexpr std::string_view kHadoopRelease = "3.4.2";

}  // namespace heddle
