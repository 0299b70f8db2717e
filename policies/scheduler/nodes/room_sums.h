#pragma once

#include <map>

#include "policies/model/queue_plan.h"
#include "policies/scheduler/nodes/node.h"
#include "policies/scheduler/queues/queue.h"
#include "policies/scheduler/structures/table.h"
#include "policies/scheduler/structures/worklist.h"

namespace heddle::engine {

// The least that one container can be.
Resources smallest_container(const QueuePlan& plan);
// How many times `need` fits in the room.
int64_t slots_in(const Resources& need, const Resources& room);

// What a set of nodes offers an application. Reserved nodes offer no slots and no room.
struct RoomSum {
  int64_t nodes = 0;
  Resources capacity;
  int64_t slots = 0;
  Resources room;

  bool operator==(const RoomSum&) const = default;
  void add(const RoomSum& other, int64_t sign);
};

// Running sums by partition, rack and kind of node, so that headroom needs no look at every node.
class RoomSums {
 public:
  void note_changed(const Node& node) { changed_.add(node); }
  // Call while the node is still in its partition and rack.
  void remove(const Node& node);
  // Counts the changed nodes again. The sums below are as of the last call.
  void catch_up(const QueuePlan& plan);

  const RoomSum& of(const Node& node) const { return by_node_[node.key]; }
  // These count only the kinds of node that the application may run on.
  RoomSum of(const Partition& partition, const Application& application) const;
  RoomSum of(const Place& rack, const Partition& partition, const Application& application) const;

 private:
  using ByTraits = std::map<NodeTraits, RoomSum>;

  static RoomSum usable(const ByTraits& sums, const Application& application);
  void set(const Node& node, const RoomSum& sum);

  Worklist<Node> changed_;
  SideTable<RoomSum> by_node_;
  SideTable<ByTraits> by_partition_;
  SideTable<std::map<uint32_t, ByTraits>> by_rack_;  // And by partition.
};

}  // namespace heddle::engine
