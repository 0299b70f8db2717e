#pragma once

#include "policies/scheduler/ledger/cluster.h"
#include "policies/scheduler/snapshot.h"

// A cluster to values and back. Taking is one walk with no sorting, as the scheduler waits for it.
namespace heddle::engine {

SchedulerSnapshot take_snapshot(const Cluster& cluster, Time now);
std::unique_ptr<Cluster> cluster_from(const SchedulerSnapshot& snapshot);

}  // namespace heddle::engine
