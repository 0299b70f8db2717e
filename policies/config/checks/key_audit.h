#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// Checks every key that building the plan did not read. A daemon's key has its value checked, a key
// that is unsafe to ignore is an error, and any other about scheduling or security gets a warning
// that it has no effect. `site` is what the daemons will see.
void audit_keys(Settings& settings, const Properties& site, const QueuePlan& plan,
                bool has_capacity_queues);

}  // namespace heddle
