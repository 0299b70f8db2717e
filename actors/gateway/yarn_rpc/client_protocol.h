#pragma once

#include "actors/gateway/manager_calls.h"
#include "actors/net/rpc/rpc_server.h"

namespace heddle::hadoop {

// What yarn.resourcemanager.address serves.
Protocols client_protocols(ManagerCalls& manager);

}  // namespace heddle::hadoop
