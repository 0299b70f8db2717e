#pragma once

#include "actors/manager/environment.h"
#include "actors/runtime/faults/fault_rules.h"

namespace heddle {

// The actor at kFaultDesk, behind `heddle fault`. It delivers injected faults to their targets, and
// lists, counts and logs them until they expire.
ActorFactory fault_desk(EnvironmentPtr environment);

}  // namespace heddle
