#pragma once

#include <set>

#include "actors/manager/scheduler/late_nodes.h"
#include "policies/scheduler/scheduler.h"

namespace heddle {

// What the store says that the scheduler must know before anyone speaks to it.
struct SchedulerRecovery {
  std::vector<ApplicationSpec> applications;
  KnownNodes nodes;
  std::vector<Message> preemption_records;
  std::set<ContainerId> masters;  // A stock node does not say which of its containers they are.
};

// Sees each pass, on the scheduler's thread. The simulator audits and hashes through it.
using PassObserver = std::function<void(Scheduler& scheduler, const Decisions& decisions)>;

// Feeds applications' demand and nodes' changes to the engine, and sends its decisions out.
ActorFactory scheduler_actor(EnvironmentPtr environment, SchedulerRecovery recovery,
                             PassObserver observer);

}  // namespace heddle
