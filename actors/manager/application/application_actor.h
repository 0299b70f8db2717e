#pragma once

#include "actors/manager/environment.h"

namespace heddle {

// The actor for one application; for `heddle run` it is also the master. It always starts by
// reading the store, so that submission, recovery from a crash or a restart, and queries about a
// finished application share one code path.
ActorFactory application_actor(EnvironmentPtr environment);

}  // namespace heddle
