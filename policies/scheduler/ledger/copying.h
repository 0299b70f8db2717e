#pragma once

#include "policies/scheduler/ledger/cluster.h"
#include "policies/scheduler/snapshot.h"

// Converts a cluster to a snapshot and back. take_snapshot() is one walk with no sorting, since
// scheduling stops while it runs.
namespace heddle::engine {

SchedulerSnapshot take_snapshot(const Cluster& cluster, Time now);
std::unique_ptr<Cluster> cluster_from(const SchedulerSnapshot& snapshot);

}  // namespace heddle::engine
