#pragma once

#include "policies/scheduler/ledger/accounts.h"

// A queue's maximum.
namespace heddle::engine {

struct Cluster;

void set_capacity(QueueAccount& queue, const Resources& minimum, const Resources& maximum);
// The guarantee from which the leaf's user and master limits are computed. For a draining leaf it
// is the one that it had before it was removed.
Resources guarantee_for_limits(const Cluster& cluster, const QueueAccount& leaf);
void refresh_allowed(QueueAccount& queue);

// The lowest queue, from `leaf` up, that has no room for `need`. Null if all have.
QueueAccount* refusing_queue(QueueAccount& leaf, const Resources& need);
// The same for a reservation. Ordinary reservations do not count against it, and claims count only
// if it is not a claim itself.
QueueAccount* refusing_queue(const Reservation& reservation);

// Room on a node implies room in its partition, unless another node has shrunk below what it runs.
inline bool overfills_partition(const Lane& lane, const Resources& need) {
  const QueueAccount& root = *lane.root;
  return lane.kind == LaneKind::guaranteed &&
         !fits_by(need, [&](size_t type) { return root.maximum[type] - root.used[type]; });
}

inline bool is_awaited(const QueueAccount& queue) {
  return queue.saving_for != nullptr || !queue.parked.tickets.empty() ||
         !queue.nodes_refused.empty();
}

}  // namespace heddle::engine
