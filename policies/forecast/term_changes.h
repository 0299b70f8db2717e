#pragma once

#include "policies/admission/admission.h"
#include "policies/forecast/foreseen.h"

namespace heddle {

// A plan as it stands on one cluster. The tree has its dynamic and draining queues too.
struct TermsInForce {
  const QueuePlan& plan;
  const QueueTree& tree;
  PartitionSizes sizes;
};

// The effective guarantees, limits and settings that differ. Cluster-wide settings are listed under
// the root queue. A resource type must have the same position in both plans.
std::vector<TermChange> changed_terms(const TermsInForce& before, const TermsInForce& after);

}  // namespace heddle
