#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Brings admissions, capacities, fair shares and limits up to date, but grants nothing.
void settle(Cluster& cluster);

Decisions run_pass(Cluster& cluster, Time now, size_t budget);

}  // namespace heddle::engine
