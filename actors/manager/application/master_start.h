#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// Explains why the attempt's master has not registered. Call only once the master has a container,
// or if it is unmanaged.
WaitReason why_unregistered(const ApplicationParts& parts);

}  // namespace heddle
