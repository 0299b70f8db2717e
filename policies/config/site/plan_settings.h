#pragma once

#include "policies/config/files/settings.h"
#include "policies/model/queue_plan.h"

// The parts of a plan that do not belong to a queue. Each needs the plan's dialect.
namespace heddle {

// The types in `earlier` keep their positions, so that existing amounts stay valid after a reload.
ResourceTypes read_resource_types(Settings& settings, const ResourceTypes& earlier);
// With no queue file, requests are not rounded up and the largest node is the maximum.
void read_allocation_bounds(Settings& settings, bool has_queue_file, QueuePlan& plan);
AccessRules read_access_rules(Settings& settings);
PlacementSettings read_placement_settings(Settings& settings, Dialect dialect);
PreemptionSettings read_preemption_settings(Settings& settings, Dialect dialect);
OverAllocationSettings read_over_allocation_settings(Settings& settings);

// Whether the queue at `path` takes opportunistic containers, by its own key or its parent's.
bool read_takes_opportunistic(Settings& settings, std::string_view path, const QueueSpec* parent);

}  // namespace heddle
