#pragma once

#include "actors/manager/environment.h"

namespace heddle {

// One application, and for `heddle run` its master too. It always starts by reading the store, so
// a submission, a crash, a manager's restart and a look at a finished application are one case.
ActorFactory application_actor(EnvironmentPtr environment);

}  // namespace heddle
