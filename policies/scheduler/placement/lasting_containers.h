#pragma once

#include "policies/scheduler/ledger/cluster.h"

// Tells long-running services from tasks, so that no room is reserved to wait for a service to end.
// A container is lasting once it has run for five minutes, and for twice as long as any that has
// ended on its node.
namespace heddle::engine {

// A release comes with no time, so this only notes the container's start. The next pass works out
// how long it ran, in measure_ended().
inline void note_end(const Allocation& container) {
  Time& oldest = container.node->oldest_ended;
  oldest = std::min(oldest, container.granted);
}
void measure_ended(const Cluster& cluster, Node& node);
// Forgets the run times seen on the node. Call when a reservation has waited there in vain.
void forget_ended(Node& node);

// The node's capacity less its lasting containers: the most that a reservation there can hope for.
// Also updates Node::lasting_until.
Resources room_in_prospect(const Cluster& cluster, Node& node);

// When a reservation under a queue's maximum lapses, all the queue's tasks count as lasting, until
// one of them ends.
void note_stall(const Cluster& cluster, QueueAccount& queue);
void end_stalls(const Allocation& container);

}  // namespace heddle::engine
