#pragma once

#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/preemption/round.h"
#include "policies/scheduler/structures/table.h"

namespace heddle::engine {

// Adds to the round what the partition's starved leaves may take from other queues. Where nodes are
// over-allocated, it also says of each ask there whether it is `beyond_preemption`: due a share
// that neither this round nor a later one can give it.
void plan_between_queues(Round& round, const Partition& partition,
                         SideTable<bool>& beyond_preemption);

}  // namespace heddle::engine
