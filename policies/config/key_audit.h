#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// Accounts for every key that building the plan did not read: a daemon's has its value checked, an
// unsafe one is refused, and any other about scheduling or security is named as having no effect.
// `site` is what the daemons will see.
void audit_keys(Settings& settings, const Properties& site, const QueuePlan& plan,
                bool has_capacity_queues);

}  // namespace heddle
