#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Puts a plan in force. All totals are made anew from the containers, asks and reservations, which
// stay, so a reload ends in the state that a restart would.
void apply_plan(Cluster& cluster, std::shared_ptr<const QueuePlan> plan);
// For a new application of that path. If a removed queue drains there, and the plan creates such
// queues automatically, it becomes one of those.
void reopen_queue(Cluster& cluster, std::string_view path);

}  // namespace heddle::engine
