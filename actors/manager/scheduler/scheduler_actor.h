#pragma once

#include <set>

#include "actors/manager/scheduler/late_nodes.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// The stored state that the scheduler needs before it handles any message.
struct SchedulerRecovery {
  std::vector<ApplicationSpec> applications;
  KnownNodes nodes;
  std::vector<Message> preemption_records;
  std::set<ContainerId> masters;  // Needed because a stock node does not mark its masters.
};

// Sees each pass, on the scheduler's thread. The simulator audits and hashes through it.
using PassObserver = std::function<void(Scheduler& scheduler, const Decisions& decisions)>;

// Feeds applications' demand and nodes' changes to the engine, and sends its decisions out.
ActorFactory scheduler_actor(EnvironmentPtr environment, SchedulerRecovery recovery,
                             PassObserver observer);

}  // namespace heddle
