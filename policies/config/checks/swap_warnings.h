#pragma once

#include "policies/config/files/settings.h"

namespace heddle {

// Warns of what a site must change, or will lose, when Heddle replaces YARN's ResourceManager or
// NodeManagers. Each warning names a key that the site has set, and says what to do.
void warn_of_swap(Settings& settings);

}  // namespace heddle
