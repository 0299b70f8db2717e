#pragma once

#include "policies/admission/admission.h"
#include "policies/scheduler/ledger/cluster.h"

// The live tree of queues, and their capacities as nodes come and go.
namespace heddle::engine {

// Makes a Queue for each of the tree's that has none yet.
void adopt_new_queues(Cluster& cluster);
// Creates it, as a dynamic or a draining queue, if the tree lacks it.
Queue& leaf_for(Cluster& cluster, std::string_view path);
void remove_if_drained(Cluster& cluster, Queue& queue);
void expire_queue(Cluster& cluster, std::string_view path);
// It has a new application, so an expiry that waited for it to empty is void.
void revive(Cluster& cluster, const Queue& leaf);

// A leaf whose limits are not known may hold what its applications held when they were recovered,
// or else just enough for one master and one task.
void infer_maximum(Cluster& cluster, Application& recovered, Partition& partition);
void infer_maximum(Cluster& cluster, const Demand& demand);

PartitionSizes partition_sizes(const Cluster& cluster);
// Recomputes what depends on the partitions' sizes and shapes, once for all changes so far.
void refresh_capacities(Cluster& cluster);
// In a large tree they follow the set of active queues at a bounded rate.
void refresh_fair_shares(Cluster& cluster);

}  // namespace heddle::engine
