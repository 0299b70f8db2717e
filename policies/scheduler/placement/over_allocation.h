#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Opportunistic containers, which run in the room that a full node's containers leave unused.
namespace heddle::engine {

bool may_be_opportunistic(const Cluster& cluster, const Demand& demand);
// Whether preemption may yet serve the ask. It is then given no opportunistic container, since
// preemption acts only for asks that are still waiting.
bool awaits_preemption(const Cluster& cluster, const Demand& demand);
// Wakes the asks that were parked for preemption, and for which awaits_preemption() is now false.
void wake_those_beyond_preemption(Cluster& cluster);

// What the node's containers leave unused below the thresholds. Custom types have none.
Resources opportunistic_room(const Cluster& cluster, const Node& node);
// A node is over-allocated only for what it has no guaranteed room for.
bool takes_opportunistically(const Cluster& cluster, const Node& node, const Resources& need);
ShapeSet opportunistic_shapes(const Cluster& cluster, const Node& node, ShapeSet guaranteed_shapes);

void observe(Cluster& cluster, Allocation& container, int64_t memory_mb, int64_t milli_vcores);

// Promotes the node's oldest opportunistic container that has guaranteed room and is within its
// limits, unless `rival` goes before it. True if anything changed.
bool promote_one(Cluster& cluster, Node& node, const Bid* rival);
// Promotes the node's containers, except those that a waiting ask goes before.
void promote_in_turn(Cluster& cluster, Node& node);

}  // namespace heddle::engine
