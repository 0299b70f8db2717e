#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kPlanner(ActorKind::admin, "planner");

// Answers `heddle plan`, one at a time. It writes nothing, and all that takes time is done by
// `worker`, which nothing else should share. `source` is the manager's own.
ActorFactory planner(EnvironmentPtr environment, ConfigurationSource source,
                     std::shared_ptr<Worker> worker);

}  // namespace heddle
