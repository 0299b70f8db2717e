#pragma once

#include "actors/manager/environment.h"

namespace heddle {

// Maps each submission to a leaf, creating it if it is dynamic, and starts the leaves' actors.
ActorFactory root_queue(EnvironmentPtr environment, ActorFactory application);

}  // namespace heddle
