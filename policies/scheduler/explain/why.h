#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Reads the marks that passes left (turnstiles, waiting masters, stopped users, reservations,
// parked asks), and applies the very tests that a pass does. The deciding reason comes first. Never
// empty, and the cluster is left as it was.
std::vector<WaitReason> explain_wait(Cluster& cluster, ApplicationId id, Time now);

}  // namespace heddle::engine
