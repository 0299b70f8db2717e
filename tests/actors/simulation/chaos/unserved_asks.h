#pragma once

#include "actors/simulation/simulated_cluster.h"

namespace heddle {

// A sentence if the job has a waiting task although a machine has room for its largest size,
// and no limit or reservation is in the way; or if the scheduler has lost or put off its ask.
std::optional<std::string> find_unserved_ask(SimulatedCluster& cluster, ApplicationId id,
                                             int64_t memory_mb, int64_t vcores);

}  // namespace heddle
