#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

// Values and list entries that load, and yet can never match or work.
namespace heddle {

// Warns of such entries among the site's keys. The plan must be complete.
void warn_of_likely_mistakes(Settings& settings, const QueuePlan& plan);

}  // namespace heddle
