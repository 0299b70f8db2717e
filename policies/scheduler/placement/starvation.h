#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Keeps small containers from starving a large one. Room is reserved only at the moment when an ask
// is about to take what another lacks that is earlier in the order, or has waited too long. It is
// never reserved behind lasting containers, and reservations keep only a part of any room.
namespace heddle::engine {

// What is about to get guaranteed room.
struct Overtaker {
  const ApplicationAccount& account;
  const Resources& need;
  Time since;                // When it was asked for, or started opportunistically.
  const Bid* bid = nullptr;  // Null for a promotion.
};

// Whether `waiting` has the better right to the room.
bool goes_before(const Cluster& cluster, const Bid& waiting, const Overtaker& overtaker);

// Reserves room, under a queue's maximum or on the node, for the first ask that would be set back.
// True if anything changed, so that the choice must be made again.
bool protect_overtaken(Cluster& cluster, const Overtaker& overtaker, Node& node);

}  // namespace heddle::engine
