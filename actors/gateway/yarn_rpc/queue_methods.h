#pragma once

#include "actors/gateway/yarn_rpc/client_call.h"

namespace heddle::hadoop {

// The client protocol's methods about queues.
Methods queue_methods(ManagerCalls& manager);

}  // namespace heddle::hadoop
