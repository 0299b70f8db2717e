#pragma once

#include "policies/admission/admission.h"
#include "policies/forecast/foreseen.h"

namespace heddle {

// A plan as it stands on one cluster. The tree has its dynamic and draining queues too.
struct PlanInForce {
  const QueuePlan& plan;
  const QueueTree& tree;
  PartitionSizes sizes;
};

// The effective guarantees, limits and settings that differ. Cluster-wide settings are listed under
// the root queue. A resource type must have the same position in both plans.
std::vector<SettingChange> changed_settings(const PlanInForce& before, const PlanInForce& after);

}  // namespace heddle
