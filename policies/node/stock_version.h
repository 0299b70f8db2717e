#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// Why a NodeManager of this version is kept out, if it is. `minimum` is a version, "NONE", or
// "EqualToRM" for `own_version`.
std::optional<std::string> version_refusal(std::string_view version, std::string_view minimum,
                                           std::string_view own_version);

}  // namespace heddle
