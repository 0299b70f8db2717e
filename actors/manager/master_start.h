#pragma once

#include "actors/manager/workload.h"

namespace heddle {

// What the master's launch context asks of its node that only a stock NodeManager can have, such
// as "the container runtime docker". Empty if nothing.
std::string stock_need_of(wire::MasterSpec::Reader spec);

// Why the current attempt has no session, once its master has a container or is unmanaged.
WaitReason why_unregistered(const ApplicationParts& parts);

}  // namespace heddle
