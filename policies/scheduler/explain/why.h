#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Why the application waits, with the deciding reason first. Reads the state that passes left
// (waiting lines, users at their limits, reservations, parked asks) and applies the same tests as a
// pass. The result is never empty, and the cluster is left as it was.
std::vector<WaitReason> explain_wait(Cluster& cluster, ApplicationId id, Time now);

}  // namespace heddle::engine
