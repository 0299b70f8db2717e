#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Works out all that follows from the events so far, short of giving out room.
void settle(Cluster& cluster);

Decisions run_pass(Cluster& cluster, Time now, size_t budget);

}  // namespace heddle::engine
