#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Most asks that cannot be served need no parking, as the order passes over their shapes. Those
// with an obstacle of their own (a blacklist, a locality, an odd shape) leave the order until the
// node, queue or time that could remove it changes.
namespace heddle::engine {

void park_under_maximum(Cluster& cluster, Bid& bid, QueueAccount& queue);
// Until a node that it may use has room.
void park_for_nodes(Cluster& cluster, Bid& bid);
// Until a node that it prefers has room, or its delay ends.
void park_for_locality(Cluster& cluster, Bid& bid, Time until);
// Until preemption has served it, or cannot.
void park_for_preemption(Cluster& cluster, Bid& bid);

// When it stops holding out for a nearer node, if it does so in any lane up to `last`.
std::optional<Time> holds_out_until(const Demand& demand, LaneKind last = LaneKind::opportunistic);

// Ends the stay, and leaves the order to the caller.
void unpark(Cluster& cluster, Bid& bid);
void wake(Cluster& cluster, Bid& bid);
void wake_for(Cluster& cluster, Node& node);
void wake_for(Cluster& cluster, QueueAccount& queue);
void wake_those_due(Cluster& cluster);
void wake_all(Cluster& cluster);

// Visits the list's bids, and forgets those that no longer wait afterwards.
template <class Visit>
void for_each_parked(Cluster& cluster, WaitList& list, Visit visit) {
  std::erase_if(list.tickets, [&](Ticket ticket) {
    const auto found = cluster.parked.find(ticket);
    if (found == cluster.parked.end()) return true;
    Bid& bid = *found->second;
    visit(bid);
    return bid.ticket != ticket;
  });
}

}  // namespace heddle::engine
