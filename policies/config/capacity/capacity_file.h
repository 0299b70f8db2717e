#pragma once

#include "policies/config/files/folder.h"
#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

namespace heddle {

// Adds the CapacityScheduler's queues and limits to a plan that has its types and allocation
// bounds.
void read_capacity_queues(Settings& settings, QueuePlan& plan);

// Adds its queue mappings, in either format, to a plan that has its queues.
void read_queue_mappings(Settings& settings, Folder& folder, QueuePlan& plan);

}  // namespace heddle
