#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Tells services from tasks, so that no room is kept idle in wait for a service's end. A container
// is lasting once it has run for five minutes, and twice as long as any that ended on its node.
namespace heddle::engine {

// A release has no time of its own, so the pass that follows measures it.
inline void note_end(const Allocation& container) {
  Time& oldest = container.node->oldest_ended;
  oldest = std::min(oldest, container.granted);
}
void measure_ended(const Cluster& cluster, Node& node);
// After a reservation has waited there in vain.
void forget_ended(Node& node);

// What the node has beside its lasting containers. Brings Node::lasting_until up to date.
Resources room_in_prospect(const Cluster& cluster, Node& node);

// Under a queue's maximum, all that stalled a reservation is lasting, until one of them ends.
void note_stall(const Cluster& cluster, QueueAccount& queue);
void end_stalls(const Allocation& container);

}  // namespace heddle::engine
