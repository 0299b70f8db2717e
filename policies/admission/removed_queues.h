#pragma once

#include "policies/admission/application_caps.h"
#include "policies/model/queue_plan.h"

// A queue that leaves the plan while it has applications drains under the limits that it had. It
// loses its guarantee, which now belongs to others.
namespace heddle {

struct FormerQueues {
  const QueuePlan& plan;
  const QueueTree& tree;
  const PartitionSizes& sizes;
};

// Adds to `tree`, as draining queues, each occupied leaf and its ancestors that the new plan
// neither has nor creates on demand. `occupied` maps each path that has applications to its leaf's
// position in the former tree.
void keep_removed_queues(const FormerQueues& former, const std::map<std::string, size_t>& occupied,
                         const QueuePlan& plan, QueueTree& tree);

// Whether `path` is, or lies under, a draining queue of `tree`, and the plan's templates can create
// a dynamic queue there.
bool is_created_anew(const QueuePlan& plan, const QueueTree& tree, std::string_view path);

// What a draining queue was guaranteed, in a partition of this size.
Resources former_guarantee(Dialect dialect, const QueueSpec& queue, std::string_view label,
                           const Resources& size);

}  // namespace heddle
