#pragma once

#include "policies/model/scheduling.h"
#include "policies/scheduler/ledger/accounts.h"
#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/nodes/nodes.h"
#include "policies/scheduler/queues/queue.h"

// What one application could still get: whole containers of the minimum size, on the unreserved
// nodes that it may use, within its queues' and its user's limits.

namespace heddle::engine {

// Takes time only for the application's blacklist, and for the nodes that have changed since the
// last call for any application.
ApplicationView compute_headroom(const Application& application, Nodes& nodes, Accounts& accounts,
                                 const Ledger& ledger);

}  // namespace heddle::engine
