#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/cluster_settings.h"
#include "actors/runtime/faults/fault_rules.h"

namespace heddle {

// The actor at kFaultInjector, behind `heddle fault`. It delivers injected faults to their targets,
// and lists, counts and logs them until they expire.
ActorFactory fault_injector(LiveSettings settings, bool enabled);

}  // namespace heddle
