#pragma once

#include "policies/admission/admission.h"
#include "policies/model/queue_plan.h"

// A queue that leaves the plan while it has applications drains under the limits that it had. It
// loses its guarantee, which now belongs to others.
namespace heddle {

struct FormerQueues {
  const QueuePlan& plan;
  const QueueTree& tree;
  const PartitionSizes& sizes;
};

// For each path that has applications, and the position of its leaf among the former queues: adds
// that leaf and its ancestors to `tree`, unless the plan still has them, or still creates them.
void keep_removed_queues(const FormerQueues& former, const std::map<std::string, size_t>& occupied,
                         const QueuePlan& plan, QueueTree& tree);

// Whether the plan creates a queue at `path` anew, where `tree` has one that drains.
bool is_created_anew(const QueuePlan& plan, const QueueTree& tree, std::string_view path);

// What a draining queue was guaranteed, in a partition of this size.
Resources former_guarantee(Dialect dialect, const QueueSpec& queue, std::string_view label,
                           const Resources& size);

}  // namespace heddle
