#pragma once

#include "actors/manager/environment.h"
#include "actors/runtime/faults/fault_rules.h"

namespace heddle {

// The actor at kFaultDesk. It sends administrators' faults on their way, and lists, counts and
// logs them until each expires.
ActorFactory fault_desk(EnvironmentPtr environment);

}  // namespace heddle
