#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

// Values and list entries that load, and yet can never match or work.
namespace heddle {

// For the site's keys, once the plan is whole.
void warn_of_dead_entries(Settings& settings, const QueuePlan& plan);

}  // namespace heddle
