#pragma once

#include <string_view>

#include "policies/model/queue_plan.h"

namespace heddle {

// An allocation file's resources in any spelling: "5120 mb, 2 vcores", "50% memory, 25% cpu",
// "50%", "memory-mb=5120, vcores=2" or "memory-mb=40%, vcores=75%". The last two give `unnamed` to
// the types that they leave out. Throws InputError.
PortionVector parse_fair_resources(std::string_view text, const ResourceTypes& types,
                                   const Portion& unnamed);

}  // namespace heddle
