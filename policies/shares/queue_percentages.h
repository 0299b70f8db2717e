#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "policies/model/queue_plan.h"

// The percentages that reports give for queues and applications, as fractions of 1. No decision
// depends on them.
namespace heddle {

// What the scheduler reports of one queue in one partition.
struct QueueAmounts {
  Resources minimum;
  Resources maximum;
  Resources fair_share;
  Resources used;
};

// For the FairScheduler only `capacity` and `used` are set, and they measure the memory of the
// queue's fair share.
struct QueuePercentages {
  double capacity = 0;  // Of the parent's guarantee.
  double maximum = 1;   // Of the parent's maximum.
  double used = 0;      // Of the queue's own guarantee.
  // Of the whole partition.
  double absolute_capacity = 0;
  double absolute_maximum = 0;
  double absolute_used = 0;
  std::optional<double> weight;  // If the capacity is configured as one.
};

// By position in `tree`, as `amounts` is. A configured percentage is given as it is, so that it
// shows in a partition with no nodes too. Any other is computed from the amounts.
std::vector<QueuePercentages> compute_queue_percentages(const QueuePlan& plan,
                                                        const QueueTree& tree,
                                                        std::string_view label,
                                                        std::span<const QueueAmounts> amounts);

struct ApplicationPercentages {
  double of_queue = 0;  // Of the leaf's guarantee, or of its fair share.
  double of_cluster = 0;
};
ApplicationPercentages compute_application_percentages(const QueuePlan& plan, const Resources& held,
                                                       const QueueAmounts& leaf,
                                                       const QueueAmounts& root);

// The FairScheduler's shares as they would be if every queue were busy, by position in `tree`.
std::vector<Resources> compute_steady_shares(const QueuePlan& plan, const QueueTree& tree,
                                             const Resources& cluster_size);

}  // namespace heddle
