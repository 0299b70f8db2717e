#pragma once

#include "actors/manager/application/workload.h"

namespace heddle {

// Why the current attempt has no session, once its master has a container or is unmanaged.
WaitReason why_unregistered(const ApplicationParts& parts);

}  // namespace heddle
