#pragma once

#include "policies/config/files/properties.h"

namespace heddle {

// YARN accepts some values that are malformed or out of range. This rewrites each to the value that
// YARN would use, with a warning, so that no other reader need know of such spellings.
Properties with_values_repaired(Properties properties, Findings& findings);

}  // namespace heddle
