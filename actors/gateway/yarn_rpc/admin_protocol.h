#pragma once

#include "actors/gateway/manager_calls.h"
#include "actors/net/rpc/call.h"

namespace heddle::hadoop {

inline constexpr const char* kHaProtocol = "org.apache.hadoop.ha.HAServiceProtocol";
inline constexpr std::string_view kLeaderIsElected =
    "a manager leads alone or by election, not by hand; to hand over to a standby, stop the leader";

// What `yarn rmadmin` calls: the administration protocol, and the HA protocol beside it.
Protocols admin_protocols(ManagerCalls& calls, UserGroups& groups);

}  // namespace heddle::hadoop
