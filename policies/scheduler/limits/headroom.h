#pragma once

#include "policies/scheduler/ledger/cluster.h"

// What one application could still get: whole containers of the minimum size, on the unreserved
// nodes that it may use, within its queues' and its user's limits.
namespace heddle::engine {

// Costs the nodes that changed since the last view of any application, and its own blacklist.
ApplicationView view_of(Cluster& cluster, Application& application);

// These keep the sums of the node's partition and rack.
void add_to_sums(const Node& node, const NodeSums& change, int64_t sign);
void recount_headroom(const Cluster& cluster, Node& node);

}  // namespace heddle::engine
