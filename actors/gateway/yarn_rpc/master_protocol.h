#pragma once

#include "actors/gateway/manager_calls.h"
#include "actors/net/rpc/rpc_server.h"
#include "actors/security/tokens/digest_md5.h"

namespace heddle::hadoop {

// What yarn.resourcemanager.scheduler.address serves, and the check of its callers' tokens.
Protocols master_protocols(ManagerCalls& manager);
TokenPasswords master_passwords(const ManagerCalls& manager);

}  // namespace heddle::hadoop
