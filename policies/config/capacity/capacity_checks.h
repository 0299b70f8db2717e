#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// What can be wrong only with a tree as a whole: siblings' sums and modes, a minimum above a
// maximum, and access lists that restrict nobody.
void check_capacity_tree(Settings& settings, const QueuePlan& plan);

}  // namespace heddle
