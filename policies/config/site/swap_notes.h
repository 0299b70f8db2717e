#pragma once

#include "policies/config/files/settings.h"

namespace heddle {

// Warns of what a site needs, or loses, when it puts Heddle in the place of YARN's ResourceManager
// or NodeManagers. Each warning is about a key of the site's own, and says what to do.
void warn_of_swap(Settings& settings);

}  // namespace heddle
