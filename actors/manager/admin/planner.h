#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kPlanner(ActorKind::admin, "planner");

// Answers `heddle plan`, one request at a time, and changes nothing. The slow steps run on
// `worker`, which should not be shared. `source` is where the manager's own configuration comes
// from.
ActorFactory planner(EnvironmentPtr environment, ConfigurationSource source,
                     std::shared_ptr<Worker> worker);

}  // namespace heddle
