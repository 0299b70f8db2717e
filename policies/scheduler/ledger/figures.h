#pragma once

#include "policies/scheduler/ledger/cluster.h"

namespace heddle::engine {

// Parents come before their children.
QueueChanges take_queue_changes(Cluster& cluster, bool all);

}  // namespace heddle::engine
