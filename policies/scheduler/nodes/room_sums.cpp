#include "policies/scheduler/nodes/room_sums.h"

#include "policies/shares/measure.h"

namespace heddle::engine {

Resources smallest_container(const QueuePlan& plan) {
  Resources size = round_up(plan.minimum_allocation, plan.allocation_step);
  if (size[kMemory] == 0) size[kMemory] = std::max<int64_t>(plan.allocation_step[kMemory], 1);
  return size;
}

int64_t slots_in(const Resources& need, const Resources& room) {
  int64_t slots = kUnlimited;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (need[type] > 0) slots = std::min(slots, room[type] / need[type]);
  }
  return std::max<int64_t>(slots, 0);
}

void RoomSum::add(const RoomSum& other, int64_t sign) {
  nodes += sign * other.nodes;
  capacity += signed_amount(other.capacity, sign);
  slots += sign * other.slots;
  room += signed_amount(other.room, sign);
}

void RoomSums::remove(const Node& node) {
  changed_.remove(node);
  set(node, {});
}

void RoomSums::catch_up(const QueuePlan& plan) {
  if (changed_.empty()) return;
  const Resources need = need_of(plan.calculator, smallest_container(plan));
  while (const Node* node = changed_.pop()) {
    const bool is_open = node->spec.takes_work && node->reservations == 0;
    const int64_t slots = is_open ? slots_in(need, node->free) : 0;
    set(*node, {1, node->spec.capacity, slots, slots > 0 ? max_each(node->free, {}) : Resources{}});
  }
}

void RoomSums::set(const Node& node, const RoomSum& sum) {
  RoomSum& counted = by_node_.edit(node.key);
  // In a full cluster, most room is taken again before anyone asks.
  if (counted == sum) return;
  RoomSum change = sum;
  change.add(std::exchange(counted, sum), -1);
  by_partition_.edit(node.partition->key)[node.spec.traits].add(change, 1);
  by_rack_.edit(node.rack->key)[node.partition->key.index][node.spec.traits].add(change, 1);
}

RoomSum RoomSums::usable(const ByTraits& sums, const Application& application) {
  RoomSum sum;
  for (const auto& [traits, part] : sums) {
    if (application.spec.may_run_on(traits)) sum.add(part, 1);
  }
  return sum;
}

RoomSum RoomSums::of(const Partition& partition, const Application& application) const {
  return usable(by_partition_[partition.key], application);
}

RoomSum RoomSums::of(const Place& rack, const Partition& partition,
                     const Application& application) const {
  const auto& sums = by_rack_[rack.key];
  const auto found = sums.find(partition.key.index);
  return found != sums.end() ? usable(found->second, application) : RoomSum{};
}

}  // namespace heddle::engine
