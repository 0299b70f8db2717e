#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Puts a plan in force. All totals are made anew from the containers, asks and reservations, which
// stay, so a reload ends in the state that a restart would.
void apply_plan(Cluster& cluster, std::shared_ptr<const QueuePlan> plan);
// Call before adding an application to the queue at `path`. If a removed queue is draining there,
// and the plan allows a dynamic queue at that path, this makes it one.
void reopen_queue(Cluster& cluster, std::string_view path);

}  // namespace heddle::engine
