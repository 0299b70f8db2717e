#include "policies/scheduler/limits/queue_limits.h"

#include "policies/admission/removed_queues.h"
#include "policies/scheduler/ledger/late_nodes.h"

namespace heddle::engine {

// A maximum of the whole partition is left to the nodes to enforce, so that an ask too large for
// today's free room can still reserve a node. Opportunistic containers may hold the maximum once
// more, and borrowed ones are outside it.
void set_capacity(QueueAccount& queue, const Resources& minimum, const Resources& maximum) {
  const Partition& partition = *queue.lane->partition;
  queue.minimum = minimum;
  queue.maximum = maximum;
  queue.minimum_share = partition.measure.share(minimum);
  queue.ceiling = kUnlimitedRoom;
  if (queue.parent != nullptr && queue.lane->kind != LaneKind::borrowed) {
    const Resources left = maximum - unreported_of(queue);
    for (size_t type = 0; type < kMaxResourceTypes; ++type) {
      if (maximum[type] < partition.size[type]) queue.ceiling[type] = left[type];
    }
  }
  queue.bounded = queue.ceiling != kUnlimitedRoom;
  refresh_allowed(queue);
}

Resources guarantee_for_limits(const Cluster& cluster, const QueueAccount& leaf) {
  const QueueSpec& spec = cluster.spec(*leaf.queue);
  if (spec.state != QueueState::draining) return leaf.minimum;
  const Partition& partition = *leaf.lane->partition;
  return former_guarantee(cluster.plan->dialect, spec, partition.label, partition.size);
}

void refresh_allowed(QueueAccount& queue) {
  const auto room_in = [&](size_t type) { return queue.room_in(type); };
  queue.allowed = queue.bounded ? queue.lane->partition->shapes.fitting_by(room_in) : kEveryShape;
}

QueueAccount* refusing_queue(QueueAccount& leaf, const Resources& need) {
  for (QueueAccount* queue = &leaf; queue != nullptr; queue = queue->parent_queue()) {
    const auto room_in = [&](size_t type) { return queue->room_in(type); };
    if (queue->bounded && !fits_by(need, room_in)) return queue;
  }
  return nullptr;
}

QueueAccount* refusing_queue(const Reservation& reservation) {
  const Demand& demand = *reservation.demand;
  for (QueueAccount* queue = &demand.bid().account->leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    Resources room = queue->ceiling - queue->used;
    if (!reservation.grounds) room -= queue->claimed;
    if (!fits(demand.need, room)) return queue;
  }
  return nullptr;
}

}  // namespace heddle::engine
