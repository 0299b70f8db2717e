#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "policies/model/queue_plan.h"

namespace heddle {

struct QueueCapacity {
  Resources minimum;  // The guarantee; for the FairScheduler, the minimum share.
  Resources maximum;
};

// Every queue's effective capacity in a partition of the given size, by position in `tree`, which
// is the plan's tree plus any dynamic and draining queues.
std::vector<QueueCapacity> compute_capacities(const QueuePlan& plan, const QueueTree& tree,
                                              std::string_view label, const Resources& size);

// The part of the partition that each queue is guaranteed, as the plan's calculator measures it.
std::vector<Fraction> compute_guaranteed_shares(const QueuePlan& plan, const QueueTree& tree,
                                                std::string_view label, const Resources& size);

// The FairScheduler's shares, by position. A queue that is not `active` (it and its descendants
// run no application) gets none; with all of them active these are the steady shares.
std::vector<Resources> compute_fair_shares(const QueueTree& tree,
                                           std::span<const QueueCapacity> capacities,
                                           const std::vector<bool>& active, const Resources& size);

}  // namespace heddle
