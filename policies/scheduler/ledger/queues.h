#pragma once

#include "policies/admission/admission.h"
#include "policies/scheduler/ledger/cluster.h"

// The live tree of queues, and their capacities as nodes come and go.
namespace heddle::engine {

// Makes a Queue for each queue of Cluster::tree that has none yet.
void adopt_new_queues(Cluster& cluster);
// Creates the leaf, as a dynamic or a draining queue, if the tree lacks it.
Queue& leaf_for(Cluster& cluster, std::string_view path);
void remove_if_drained(Cluster& cluster, Queue& queue);
void expire_queue(Cluster& cluster, std::string_view path);
// Call when the leaf gets an application: cancels any pending expiry of it and its ancestors.
void revive(Cluster& cluster, const Queue& leaf);

// These set the maximum of a leaf that was removed before a restart, whose limits are not known. It
// may hold what its applications held when they were recovered, and at least enough for its masters
// and one task.
void infer_maximum(Cluster& cluster, Application& recovered, Partition& partition);
void infer_maximum(Cluster& cluster, const Demand& demand);

PartitionSizes partition_sizes(const Cluster& cluster);
// Recomputes what depends on the partitions' sizes and shapes, once for all changes so far.
void refresh_capacities(Cluster& cluster);
// Recomputes the fair shares if they are stale. In a large tree that is costly, so it is done at a
// bounded rate.
void refresh_fair_shares(Cluster& cluster);

}  // namespace heddle::engine
