#pragma once

#include "actors/manager/environment.h"

namespace heddle {

// A leaf queue: admits applications, and carries their demand to the scheduler in batches.
// `application` builds the actor of each that it admits.
ActorFactory leaf_queue(EnvironmentPtr environment, ActorFactory application);

}  // namespace heddle
