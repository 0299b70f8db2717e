#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Parking takes an ask out of the scheduling order until the node, queue or time that blocks it
// changes. Only an ask with an obstacle of its own (a blacklist, a locality, an odd shape) needs
// it: a search of the order already skips the shapes that fit nowhere.
namespace heddle::engine {

void park_under_maximum(Cluster& cluster, Bid& bid, QueueAccount& queue);
// Parks the bid until a node that it may use has room.
void park_for_nodes(Cluster& cluster, Bid& bid);
// Parks the bid until a node that it prefers has room, or its locality delay ends.
void park_for_locality(Cluster& cluster, Bid& bid, Time until);
// Keeps the bid from opportunistic room until preemption has served it, or cannot.
void park_for_preemption(Cluster& cluster, Bid& bid);

// When the demand's locality delay ends, if it is parked for one in any lane up to `last`.
std::optional<Time> holds_out_until(const Demand& demand, LaneKind last = LaneKind::opportunistic);

// Unlike wake(), this does not put the bid back into the scheduling order.
void unpark(Cluster& cluster, Bid& bid);
void wake(Cluster& cluster, Bid& bid);
void wake_for(Cluster& cluster, Node& node);
void wake_for(Cluster& cluster, QueueAccount& queue);
void wake_those_due(Cluster& cluster);
void wake_all(Cluster& cluster);

// Visits the bids parked on the list, and drops the tickets of those that are no longer parked.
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
