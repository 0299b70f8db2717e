#include "policies/scheduler/limits/headroom.h"

#include "policies/scheduler/ledger/ledger.h"
#include "policies/scheduler/ledger/nodes.h"
#include "policies/scheduler/limits/user_limits.h"
#include "policies/scheduler/placement/placement.h"

namespace heddle::engine {
namespace {

Resources smallest_container(const QueuePlan& plan) {
  Resources size = round_up(plan.minimum_allocation, plan.allocation_step);
  if (size[kMemory] == 0) size[kMemory] = std::max<int64_t>(plan.allocation_step[kMemory], 1);
  return size;
}

int64_t slots_in(const Cluster& cluster, const Resources& room) {
  const Resources need = cluster.need(smallest_container(*cluster.plan));
  int64_t slots = kUnlimited;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    if (need[type] > 0) slots = std::min(slots, room[type] / need[type]);
  }
  return std::max<int64_t>(slots, 0);
}

NodeSums usable_nodes(const Cluster& cluster, const Application& application,
                      const Partition& partition) {
  NodeSums usable;
  const auto add = [&](const SumsByKind& sums, int64_t sign) {
    for (const NodeKind kind : {NodeKind::agent, NodeKind::stock}) {
      if (suits_kind(application, kind)) usable.add(sums.of(kind), sign);
    }
  };
  add(partition.sums, 1);
  for (const std::string& name : application.blacklist) {
    if (const auto rack = cluster.racks.find(name); rack != cluster.racks.end()) {
      const auto sums = rack->second.sums.find(&partition);
      if (sums != rack->second.sums.end()) add(sums->second, -1);
    }
    const auto host = cluster.hosts.find(name);
    if (host == cluster.hosts.end()) continue;
    for (const Node* node : host->second.nodes) {
      if (node->partition == &partition && suits_kind(application, node->spec.kind) &&
          !application.blacklist.contains(node->spec.rack)) {
        usable.add({1, node->spec.capacity, node->headroom_slots, node->headroom_room}, -1);
      }
    }
  }
  return usable;
}

Resources room_within_limits(const Cluster& cluster, const TenantAccount& user) {
  const QueueAccount& leaf = user.leaf();
  Resources room = kUnlimitedRoom;
  for (const QueueAccount* queue = &leaf; queue != nullptr; queue = queue->parent_queue()) {
    room = min_each(room, queue->bounded ? queue->room() : queue->maximum - queue->used);
  }
  if (cluster.plan->dialect == Dialect::fair) {
    Resources share = leaf.fair_share;
    for (size_t type = kVcores; type < kMaxResourceTypes; ++type) {
      if (share[type] == 0 || leaf.queue->ordering != Ordering::drf) share[type] = kUnlimited;
    }
    room = min_each(room, share - leaf.committed());
  }
  if (leaf.queue->limits_users) {
    if (is_over_limit(cluster, user, user.committed())) return {};
    const Resources limit = user_limit(cluster, user, user.committed()).amount;
    const bool all_types = cluster.plan->calculator == Calculator::dominant;
    room = min_each(room, (all_types ? limit : memory_alone(limit)) - user.committed());
  }
  return max_each(room, {});
}

void add_partition(Cluster& cluster, Application& application, Partition& partition,
                   ApplicationView& view) {
  const TenantAccount& user =
      account_of(application, partition.lane(LaneKind::guaranteed)).tenant();
  const NodeSums usable = usable_nodes(cluster, application, partition);
  const Resources limit = application.leaf->limits_users
                              ? user_limit(cluster, user, user.committed()).amount
                              : user.leaf().maximum;
  view.nodes += usable.count;
  view.capacity += usable.capacity;
  view.user_limit += min_each(limit, usable.capacity);
  if (application.phase != Application::Phase::running) return;

  const Resources room = room_within_limits(cluster, user);
  const Resources smallest = smallest_container(*cluster.plan);
  const int64_t slots = grants_within_user_limit(cluster, user, smallest,
                                                 std::min(usable.slots, slots_in(cluster, room)));
  if (slots == 0) return;
  for (size_t type = 0; type < kMaxResourceTypes; ++type) {
    view.headroom[type] +=
        smallest[type] > 0 ? smallest[type] * slots : std::min(room[type], usable.room[type]);
  }
}

}  // namespace

ApplicationView view_of(Cluster& cluster, Application& application) {
  while (Node* node = cluster.headroom_nodes.pop()) recount_headroom(cluster, *node);
  ApplicationView view;
  for (Partition* partition : application.partitions_asked) {
    add_partition(cluster, application, *partition, view);
  }
  if (application.partitions_asked.empty()) {
    const auto usual =
        cluster.partitions_by_label.find(cluster.spec(*application.leaf).default_label);
    if (usual != cluster.partitions_by_label.end()) {
      add_partition(cluster, application, *usual->second, view);
    }
  }
  return view;
}

void add_to_sums(const Node& node, const NodeSums& change, int64_t sign) {
  node.partition->sums.of(node.spec.kind).add(change, sign);
  node.rack->sums[node.partition].of(node.spec.kind).add(change, sign);
}

void recount_headroom(const Cluster& cluster, Node& node) {
  const bool usable = node.spec.takes_work && node.reservations.empty();
  const int64_t slots = usable ? slots_in(cluster, node.free) : 0;
  const Resources room = slots > 0 ? max_each(node.free, {}) : Resources{};
  add_to_sums(node,
              {.slots = slots - std::exchange(node.headroom_slots, slots),
               .room = room - std::exchange(node.headroom_room, room)},
              1);
}

}  // namespace heddle::engine
