#pragma once

#include "policies/model/container.h"
#include "policies/model/queue_plan.h"
#include "policies/scheduler/nodes/node.h"

// Opportunistic containers run in the room that a full node's containers leave unused.

namespace heddle::engine {

// What the node's containers leave unused below the thresholds. Custom types have none.
Resources opportunistic_room(const QueuePlan& plan, const Node& node);

// What a container counts as, when it has been seen to use that much.
ExpectedUse expected_use(const ContainerSpec& spec, int64_t memory_mb, int64_t milli_vcores);

}  // namespace heddle::engine
