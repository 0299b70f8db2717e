#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/cluster_settings.h"
#include "actors/manager/snapshot_slot.h"
#include "actors/runtime/worker.h"
#include "policies/config/site/manager_options.h"

namespace heddle {

inline const Address kPlanner(ActorKind::admin, "planner");

// Answers `heddle plan`, one request at a time, and changes nothing. The slow steps run on
// `worker`, which should not be shared. `source` is where the manager's own configuration comes
// from.
ActorFactory planner(LiveSettings settings, const ManagerOptions& options,
                     std::shared_ptr<SnapshotSlot> snapshots, ConfigurationSource source,
                     std::shared_ptr<Worker> worker);

}  // namespace heddle
