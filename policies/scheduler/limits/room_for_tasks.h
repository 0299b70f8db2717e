#pragma once

#include <optional>

#include "policies/scheduler/asks/pending_ask.h"
#include "policies/scheduler/ledger/account.h"
#include "policies/scheduler/nodes/nodes.h"

// Even with each leaf within its master limit, all leaves' masters together can fill a partition or
// a capped queue, and then wait for ever for their tasks. This limit keeps room for tasks.

namespace heddle::engine {

struct Crowding {
  const QueueAccount* queue = nullptr;
  Resources limit;            // On all the masters under it.
  Resources held;             // By those.
  std::optional<Time> until;  // When the master is let in anyway, if no task is waiting then.
};

// Names the lowest queue in which this master would leave tasks too little room. Absent if there is
// none.
std::optional<Crowding> crowding_by(const PendingAsk& master, const Nodes& nodes, Time now);

}  // namespace heddle::engine
