#pragma once

#include "policies/scheduler/ledger/cluster.h"

// What one application could still get: whole containers of the minimum size, on the unreserved
// nodes that it may use, within its queues' and its user's limits.
namespace heddle::engine {

// Takes time only for the application's blacklist, and for the nodes that have changed since the
// last call for any application.
ApplicationView view_of(Cluster& cluster, Application& application);

// These update the sums of the node's partition and rack, from which view_of() works.
void add_to_sums(const Node& node, const NodeSums& change, int64_t sign);
void recount_headroom(const Cluster& cluster, Node& node);

}  // namespace heddle::engine
