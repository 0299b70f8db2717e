#include "policies/scheduler/limits/room_for_tasks.h"

#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/placement/node_filter.h"
#include "policies/scheduler/structures/shapes.h"
#include "policies/shares/master_limit.h"
#include "policies/shares/measure.h"

namespace heddle::engine {
namespace {

// Enough for the largest task, but from a quarter to a half of `size`.
Resources room_left_to_tasks(const QueuePlan& plan, const Nodes& nodes, const Resources& size) {
  const Resources half = size - part_of(size, 0.5);
  if (!plan.has_queue_file) return half;
  const Resources largest = min_each(nodes.largest().value_or(Resources{}),
                                     plan.maximum_allocation.value_or(kUnlimitedRoom));
  return min_each(max_each(largest, part_of(size, 0.25)), half);
}

// Whether every size that waits, and that a node could take, would still have room beside the
// masters, wherever one more went. They would leave `left` in all. One that needs most of a node is
// too easily shut out by the masters that follow.
bool spares_waiting_asks(const Partition& partition, const Resources& need, const Resources& left) {
  const ShapeTable& shapes = partition.shapes;
  const ShapeSet waiting = shapes.in_use() & partition.by_capacity.anywhere();
  if ((waiting & (kOddShape | ~shapes.fitting(left))) != 0) return false;
  if (partition.node_count > kMostNodesWatched) return true;
  ShapeSet spared = 0;
  for (const Node* node : partition.nodes) {
    if (node == nullptr || !node->spec.takes_work) continue;
    const Resources room = node->spec.capacity - node->masters - need;
    spared |= shapes.fitting(min_each(room, part_of(node->spec.capacity, 0.5)));
  }
  return (waiting & ~spared) == 0;
}

std::optional<Crowding> crowding_in(const QueueAccount& queue, const PendingAsk& master,
                                    const Nodes& nodes, Time now) {
  const Resources held = queue.masters + queue.masters_cleared;
  if (held.is_zero()) return std::nullopt;
  const Partition& partition = queue.partition();
  const Resources size = min_each(queue.maximum, partition.size - partition.closed);
  const Resources need = master.need * master.count;
  const QueueAccount& leaf = master.leaf();
  const std::optional<double> share =
      chosen_master_share(leaf.plan(), leaf.spec(), partition.label);
  const Resources all_but_one = size - min_each(master.size, part_of(size, 0.25));
  Resources limit = size - room_left_to_tasks(leaf.plan(), nodes, size);
  if (share) limit = max_each(limit, min_each(part_of(size, *share), all_but_one));
  if (fits(need, limit - held)) return std::nullopt;

  // Masters that want no more tasks, or none at all, may be joined by others, one at a time.
  // Nor may a backlog of tasks that can run shut a whole leaf out of its share.
  const bool may_take_all = share == 1.0 && queue.used == queue.masters;
  const bool may_join =
      queue.masters_cleared.is_zero() && fits(need, (may_take_all ? size : all_but_one) - held) &&
      (queue.pending_containers == queue.pending_masters ||
       (leaf.masters.is_zero() && spares_waiting_asks(partition, need, size - held - need)));
  const Time until = queue.last_master_granted + kTimeToAsk;
  if (may_join && now >= until) return std::nullopt;
  return Crowding{&queue, limit, held, may_join ? std::optional(until) : std::nullopt};
}

}  // namespace

std::optional<Crowding> crowding_by(const PendingAsk& master, const Nodes& nodes, Time now) {
  for (const QueueAccount* queue = &master.leaf(); queue != nullptr;
       queue = queue->parent_queue()) {
    const QueueAccount* parent = queue->parent_queue();
    if (parent != nullptr && queue->maximum == parent->maximum) continue;
    if (auto crowding = crowding_in(*queue, master, nodes, now)) return crowding;
  }
  return std::nullopt;
}

}  // namespace heddle::engine
