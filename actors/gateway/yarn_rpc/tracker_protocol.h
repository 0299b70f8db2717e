#pragma once

#include "actors/gateway/manager_calls.h"
#include "actors/net/rpc/rpc_server.h"

namespace heddle {

// Hadoop's resource tracker protocol, translated for the actor of the NodeManager that calls.
hadoop::Protocols tracker_protocols(ManagerCalls& calls);

}  // namespace heddle
