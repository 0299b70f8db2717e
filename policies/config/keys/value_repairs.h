#pragma once

#include "policies/config/files/properties.h"

namespace heddle {

// Rewrites each value that YARN loads although it is out of form or range, to the value that it
// comes to there, with a warning. No reader need then know of such spellings.
Properties with_values_repaired(Properties properties, Findings& findings);

}  // namespace heddle
