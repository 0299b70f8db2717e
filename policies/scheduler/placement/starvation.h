#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Keeps small containers from starving a large one. Room is reserved only at the moment when an ask
// is about to take what another lacks that is earlier in the order, or has waited too long. It is
// never reserved behind lasting containers, and reservations keep only a part of any room.
namespace heddle::engine {

// An ask that is about to be granted, or a container that is about to be promoted.
struct Overtaker {
  const ApplicationAccount& account;
  const Resources& need;
  Time since;                // When it was asked for, or started opportunistically.
  const Bid* bid = nullptr;  // Null for a promotion.
};

// Whether `waiting` has the better right to the room.
bool goes_before(const Cluster& cluster, const Bid& waiting, const Overtaker& overtaker);

// Call before the overtaker gets the node's room. If that would delay a larger ask with the better
// right, reserves room for that ask, under a queue's maximum or on the node. True if anything
// changed, so that the caller must choose again.
bool protect_overtaken(Cluster& cluster, const Overtaker& overtaker, Node& node);

}  // namespace heddle::engine
